#include "host/communicators.h"

#include "host/handles.h"
#include "host/keyvals.h"
#include "host/mpich.h"

#include <array>
#include <numeric>

namespace weft::host {

CommKind kind_of(MPI_Comm comm) {
  const MpichErrorsReturn quietly;
  int is_inter = 0;
  if (!is_host_handle(comm, MPI_COMM_NULL) || mpich.Comm_test_inter(comm, &is_inter) != MPI_SUCCESS)
    return CommKind::Invalid;
  return is_inter != 0 ? CommKind::Inter : CommKind::Intra;
}

int rank_in(MPI_Comm comm) {
  int rank = 0;
  check(mpich.Comm_rank(comm, &rank));
  return rank;
}

std::vector<int> world_ranks_of(MPI_Comm comm) {
  int size = 0;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Group world = MPI_GROUP_NULL;
  check(mpich.Comm_size(comm, &size));
  std::vector<int> ranks(size);
  std::vector<int> world_ranks(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  check(mpich.Comm_group(comm, &group));
  check(mpich.Comm_group(MPI_COMM_WORLD, &world));
  check(mpich.Group_translate_ranks(group, size, ranks.data(), world, world_ranks.data()));
  mpich.Group_free(&group);
  mpich.Group_free(&world);
  return world_ranks;
}

std::string name_of(MPI_Comm comm) {
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  check(after_call(call_serialized(mpich.Comm_get_name, comm, name.data(), &length)));
  return name.data();
}

int compare(MPI_Comm first, MPI_Comm second) {
  int result = MPI_UNEQUAL;
  pass_on(mpich.Comm_compare(first, second, &result));
  return result;
}

MPI_Comm duplicate(MPI_Comm comm) {
  MPI_Comm copy = MPI_COMM_NULL;
  check(mpich.Comm_dup(comm, &copy));
  return copy;
}

void free_duplicate(MPI_Comm comm) { check(mpich.Comm_free(&comm)); }

Allgather::Allgather(MPI_Comm comm, const void *mine, std::size_t size, void *all) {
  const int count = static_cast<int>(size);
  check(mpich.Iallgather(mine, count, MPI_BYTE, all, count, MPI_BYTE, comm, &request_));
}

bool Allgather::has_finished() {
  int done = 0;
  check(mpich.Test(&request_, &done, MPI_STATUS_IGNORE));
  return done != 0;
}

CommTag::CommTag(void (*on_free)(void *pointer))
    : keyval_(create_keyval(ObjectKind::Communicator,
                            {MPI_COMM_NULL_COPY_FN,
                             [](MPI_Comm /*comm*/, int /*keyval*/, void *pointer, void *function) {
                               reinterpret_cast<void (*)(void *)>(function)(pointer);
                               return MPI_SUCCESS;
                             },
                             reinterpret_cast<void *>(on_free)})) {}

void CommTag::set(MPI_Comm comm, void *pointer) const {
  check(mpich.Comm_set_attr(comm, keyval_, pointer));
}

void *CommTag::get(MPI_Comm comm) const {
  void *pointer = nullptr;
  int found = 0;
  check(mpich.Comm_get_attr(comm, keyval_, static_cast<void *>(&pointer), &found));
  return found != 0 ? pointer : nullptr;
}

} // namespace weft::host
