// Partitioned communication.

#include "p2p/partitioned.h"

#include "api/entry.h"
#include "api/message_arguments.h"
#include "api/request_completion.h"

namespace weft::api {
namespace {

void check_partitions(int partitions) {
  if (partitions < 0)
    fail(MPI_ERR_ARG, "the number of partitions, %d, is negative", partitions);
}

// Calls `use(operation, request)` under the rank's lock.
template <class Side, class Use> auto with_side(MPI_Request handle, const char *maker, Use use) {
  UserRequest &request = UserRequest::of(handle);
  const ObjectSection section(request.owner->lock);
  try {
    auto *side = dynamic_cast<Side *>(request.operation.get());
    if (side == nullptr)
      fail(MPI_ERR_REQUEST, "the request is not from %s", maker);
    return use(*side, request);
  } catch (Error &error) {
    error.scope = request.scope;
    throw;
  }
}

} // namespace

void Psend_init(const void *buf, int partitions, MPI_Count count, MPI_Datatype datatype, int dest,
                int tag, Comm &comm, MPI_Info /*info*/, MPI_Request *request) {
  check_partitions(partitions);
  const Outgoing first(buf, partitions != 0 ? count : 0, datatype, dest, tag, comm,
                       Subcontext::Partitioned);
  MPI_Request &result = required(request, "request");
  result = submit_persistent(
      comm.owner.main,
      std::make_unique<PartitionedSend>(comm.owner.main, first.is_null() ? nullptr : &first.route,
                                        fresh_context(), first.buffer, partitions),
      comm.handle);
}

void Precv_init(void *buf, int partitions, MPI_Count count, MPI_Datatype datatype, int dest,
                int tag, Comm &comm, MPI_Info /*info*/, MPI_Request *request) {
  check_partitions(partitions);
  const Buffer first = Buffer::checked(buf, partitions != 0 ? count : 0, datatype);
  if (dest != MPI_PROC_NULL)
    comm.check_peer(dest, "source");
  check_tag(tag);
  const Envelope pattern = comm.pattern(dest, tag, Subcontext::Partitioned);
  MPI_Request &result = required(request, "request");
  result = submit_persistent(
      comm.owner.main,
      std::make_unique<PartitionedReceive>(
          comm.owner.main, dest != MPI_PROC_NULL ? &pattern : nullptr, first, partitions),
      comm.handle);
}

void Pready(int partition, MPI_Request request) {
  with_side<PartitionedSend>(request, "MPI_Psend_init", [&](auto &send, UserRequest &own) {
    if (!own.active)
      fail(MPI_ERR_REQUEST, "the request is not active; call MPI_Start first");
    send.mark_ready(partition);
    // Another thread of the rank may be waiting for this one.
    own.owner->wake();
  });
}

void Pready_range(int partition_low, int partition_high, MPI_Request request) {
  if (partition_low > partition_high)
    fail(MPI_ERR_ARG, "the range %d..%d is empty", partition_low, partition_high);
  for (int partition = partition_low; partition <= partition_high; ++partition)
    Pready(partition, request);
}

void Pready_list(int length, const int array_of_partitions[], MPI_Request request) {
  check_partitions(length);
  for (int index = 0; index < length; ++index)
    Pready((&required(array_of_partitions, "array_of_partitions"))[index], request);
}

void Parrived(MPI_Request request, int partition, int *flag) {
  int &arrived = required(flag, "flag");
  const auto has_arrived = [&] {
    return with_side<PartitionedReceive>(request, "MPI_Precv_init",
                                         [&](auto &receive, UserRequest &own) {
                                           return !own.active || receive.has_arrived(partition);
                                         });
  };
  arrived = test_once(&*UserRequest::of(request).owner, has_arrived) ? 1 : 0;
}

} // namespace weft::api
