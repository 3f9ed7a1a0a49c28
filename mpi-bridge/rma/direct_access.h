// Puts and gets that the network card does on its own, so that they need nothing from the target's
// processor. Each origin's channel has a trunk to the target's process, and the window's memory is
// registered at that trunk's far end when the origin first asks.
#pragma once

#include "net/channel.h"

#include <mutex>
#include <unordered_map>

namespace weft::rma {

// One origin's side, for the targets in one process. The lock of its OperationQueue's endpoint
// guards it.
class ReachedTargets {
public:
  ReachedTargets(Channel &channel, int process) : channel_(channel), process_(process) {}
  ~ReachedTargets();
  ReachedTargets(const ReachedTargets &) = delete;
  ReachedTargets &operator=(const ReachedTargets &) = delete;

  bool has_asked(int rank) const { return memories_.contains(rank); }
  // Enters a target's answer, which is null if its memory could not be registered.
  void add(int rank, const net::MemoryKey *key);
  bool reaches(int rank) const { return memories_.at(rank) != nullptr; }

  // A put is done when its bytes are in the target's memory.
  void start(net::Direction direction, int rank, std::size_t offset, Transfer &local);

private:
  Channel &channel_;
  const int process_;
  std::unordered_map<int, net::NetworkMemory *> memories_;
};

// One target's side. Several services may add to it at once.
class Registrations {
public:
  Registrations() = default;
  ~Registrations();
  Registrations(const Registrations &) = delete;
  Registrations &operator=(const Registrations &) = delete;

  // Null if the network refuses, as when the memory is more than `ulimit -l` allows.
  const net::MemoryKey *key_on(Channel &channel, std::span<std::byte> memory);

private:
  struct Registration {
    net::NetworkMemory *memory = nullptr;
    net::MemoryKey key;
  };

  std::mutex mutex_;
  std::unordered_map<Channel *, Registration> by_channel_;
};

} // namespace weft::rma
