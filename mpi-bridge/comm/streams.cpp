#include "comm/streams.h"

#include "comm/comm.h"

namespace weft {

Comm &Streams::between(Comm &comm, int source_index, int destination_index) {
  for (const int index : {source_index, destination_index})
    if (index < 0 || index >= most)
      fail(MPI_ERR_ARG, "stream index %d is outside 0..%d", index, most - 1);
  const std::uint64_t number = static_cast<std::uint64_t>(source_index) * most + destination_index;
  const ObjectSection section(comm.owner.lock);
  std::shared_ptr<Comm> &pair = pairs_[number];
  if (pair == nullptr) {
    pair = std::make_shared<Comm>(comm.owner, nth_context(comm.context, number), comm.group);
    pair->handle = comm.handle;
  }
  return *pair;
}

} // namespace weft
