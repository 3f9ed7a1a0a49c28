// A channel's RDMA: memory that it shows to remote channels, and its puts and gets on theirs.
#include "net/buffer_operation.h"

namespace weft::net {

NetworkMemory *Channel::keep(std::unique_ptr<NetworkMemory> memory) {
  NetworkMemory *const kept = memory.get();
  if (kept != nullptr)
    memories_.emplace(kept, std::move(memory));
  return kept;
}

NetworkMemory *Channel::expose(std::span<std::byte> bytes, MemoryKey &key) {
  return keep(transport_->expose(bytes, key));
}

NetworkMemory &Channel::reach(int process, const MemoryKey &key) {
  return *keep(transport_->reach(trunk_to(process).handle, key));
}

void Channel::release(NetworkMemory &memory) { memories_.erase(&memory); }

void Channel::move_bytes(Direction direction, int process, NetworkMemory &memory,
                         std::size_t offset, Transfer &local) {
  count_message(Counter::vci_rdma_messages, local.size);
  auto *operation = new BufferOperation(*this, process, local);
  if (transport_->move_bytes(direction, memory, offset, {local.data, local.size}, *operation))
    operation->complete();
}

} // namespace weft::net
