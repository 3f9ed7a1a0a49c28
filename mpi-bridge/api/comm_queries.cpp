// What a communicator tells about itself: ranks, groups, name and hints.

#include "api/comm_arguments.h"
#include "comm/group_algebra.h"
#include "comm/group_handle.h"
#include "comm/memory_kinds.h"
#include "host/communicators.h"

#include <algorithm>
#include <cstring>

namespace weft::api {
namespace {

// A communicator that goes by another's handle has that one's name until it gets its own.
std::string name_of(const Comm &comm) {
  Rank &owner = comm.owner;
  {
    const ObjectSection section(owner.lock);
    if (comm.name)
      return *comm.name;
  }
  if (&comm == owner.self.get())
    return host::name_of(MPI_COMM_SELF);
  if (&comm != owner.team || owner.alias == MPI_COMM_NULL)
    return {};
  return owner.outer_parent != nullptr ? name_of(*owner.outer_parent) : host::name_of(owner.parent);
}

int compare_comms(const Comm &first, const Comm &second) {
  if (&first == &second)
    return MPI_IDENT;
  if (first.is_inter() != second.is_inter())
    return MPI_UNEQUAL;
  static_assert(MPI_IDENT < MPI_CONGRUENT && MPI_CONGRUENT < MPI_SIMILAR &&
                MPI_SIMILAR < MPI_UNEQUAL);
  return std::max(
      {MPI_CONGRUENT, compare(*first.group, *second.group),
       first.is_inter() ? compare(*first.remote_group, *second.remote_group) : MPI_IDENT});
}

void check_process_comm(MPI_Comm comm) {
  if (host::kind_of(comm) == host::CommKind::Invalid)
    fail(MPI_ERR_COMM, "%#x is MPI_COMM_NULL or no communicator", comm);
}

} // namespace

void Comm_rank(Comm &comm, int *rank) { required(rank, "rank") = comm.rank; }

void Comm_size(Comm &comm, int *size) { required(size, "size") = comm.size; }

void Comm_group(Comm &comm, MPI_Group *group) {
  MPI_Group &result = required(group, "group");
  result = publish_group(comm.group, comm.session);
}

void Comm_test_inter(Comm &comm, int *flag) { required(flag, "flag") = comm.is_inter() ? 1 : 0; }

// As in MPICH, an intracommunicator gives its own size.
void Comm_remote_size(Comm &comm, int *size) {
  required(size, "size") = static_cast<int>(comm.peers.size());
}

void Comm_remote_group(Comm &comm, MPI_Group *group) {
  require_intercomm(comm);
  MPI_Group &result = required(group, "group");
  result = publish_group(comm.remote_group, comm.session);
}

int Comm_compare(MPI_Comm comm1, MPI_Comm comm2, int *result) {
  const Comm *first = find_comm(comm1);
  const Comm *second = find_comm(comm2);
  int &verdict = required(result, "result");
  if (first != nullptr && second != nullptr) {
    verdict = compare_comms(*first, *second);
  } else if (first == nullptr && second == nullptr) {
    verdict = host::compare(comm1, comm2);
  } else {
    check_process_comm(first == nullptr ? comm1 : comm2);
    verdict = MPI_UNEQUAL;
  }
  return MPI_SUCCESS;
}

void Comm_set_name(Comm &comm, const char *comm_name) {
  const std::size_t length = strnlen(&required(comm_name, "comm_name"), MPI_MAX_OBJECT_NAME - 1);
  const ObjectSection section(comm.owner.lock);
  comm.name.emplace(comm_name, length);
}

void Comm_get_name(Comm &comm, char *comm_name, int *resultlen) {
  const std::string name = name_of(comm);
  required(resultlen, "resultlen") = static_cast<int>(name.size());
  std::memcpy(&required(comm_name, "comm_name"), name.c_str(), name.size() + 1);
}

void Comm_set_info(Comm &comm, MPI_Info info) { comm.hints = comm.hints.updated(info); }

void Comm_get_info(Comm &comm, MPI_Info *info_used) {
  MPI_Info &result = required(info_used, "info_used");
  result = comm.hints.to_info(memory_kinds_of(comm));
}

} // namespace weft::api
