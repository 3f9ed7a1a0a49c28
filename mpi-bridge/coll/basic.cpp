#include "coll/basic.h"

#include "coll/collective.h"

namespace weft::coll {
namespace {

Call broadcast_call(void *data, std::size_t size, int root) {
  const Buffer bytes = Buffer::of_bytes(data, size);
  return {Kind::Bcast, root, bytes, bytes, {}, false, true};
}

} // namespace

void barrier(Comm &comm) { perform(comm, {.kind = Kind::Barrier, .local_group_only = true}); }

void broadcast_bytes(Comm &comm, void *data, std::size_t size, int root) {
  perform(comm, broadcast_call(data, size, root));
}

void allgather_bytes(Comm &comm, const void *mine, std::size_t size, void *all) {
  Call call{.kind = Kind::Allgather,
            .send = Buffer::of_bytes(mine, size),
            .receive = Buffer::of_bytes(all, size),
            .local_group_only = true};
  call.receive.consecutive = true;
  perform(comm, call);
}

std::unique_ptr<Operation> make_broadcast_bytes(Comm &comm, void *data, std::size_t size,
                                                int root) {
  return make_operation(comm, broadcast_call(data, size, root), Form::Nonblocking);
}

} // namespace weft::coll
