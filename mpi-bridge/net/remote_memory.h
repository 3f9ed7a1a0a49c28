// A channel's RDMA: memory that it shows to other processes, and its puts and gets on theirs. These
// take the trunk to `process`, which must have carried a message.
#pragma once

#include "net/router.h"

namespace weft::net {

class RemoteMemory {
public:
  RemoteMemory(Framer &framer, Router &router) : framer_(framer), router_(router) {}

  // Each memory is kept until release() or clear(). expose() returns null if the network refuses.
  NetworkMemory *expose(std::span<std::byte> bytes, MemoryKey &key);
  NetworkMemory &reach(int process, const MemoryKey &key);
  void release(NetworkMemory &memory) { memories_.erase(&memory); }
  void clear() { memories_.clear(); }

  void move_bytes(Direction direction, int process, NetworkMemory &memory, std::size_t offset,
                  Transfer &local);

private:
  NetworkMemory *keep(std::unique_ptr<NetworkMemory> memory);

  Framer &framer_;
  Router &router_;
  std::unordered_map<const NetworkMemory *, std::unique_ptr<NetworkMemory>> memories_;
};

} // namespace weft::net
