#include "net/remote_memory.h"

#include "net/buffer_operation.h"

namespace weft::net {

NetworkMemory *RemoteMemory::keep(std::unique_ptr<NetworkMemory> memory) {
  NetworkMemory *const kept = memory.get();
  if (kept != nullptr)
    memories_.emplace(kept, std::move(memory));
  return kept;
}

NetworkMemory *RemoteMemory::expose(std::span<std::byte> bytes, MemoryKey &key) {
  return keep(framer_.transport().expose(bytes, key));
}

NetworkMemory &RemoteMemory::reach(int process, const MemoryKey &key) {
  return *keep(framer_.transport().reach(router_.trunk_to(process).handle, key));
}

void RemoteMemory::move_bytes(Direction direction, int process, NetworkMemory &memory,
                              std::size_t offset, Transfer &local) {
  count_message(Counter::vci_rdma_messages, local.size);
  auto *operation = new BufferOperation(framer_, process, &local);
  if (framer_.transport().move_bytes(direction, memory, offset, {local.data, local.size},
                                     *operation))
    operation->complete();
}

} // namespace weft::net
