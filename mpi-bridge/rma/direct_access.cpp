#include "rma/direct_access.h"

namespace weft::rma {

ReachedTargets::~ReachedTargets() {
  const ObjectSection section(channel_.lock);
  for (const auto &[rank, memory] : memories_)
    if (memory != nullptr)
      channel_.memory().release(*memory);
}

void ReachedTargets::add(int rank, const net::MemoryKey *key) {
  // Two tasks may have asked at once.
  if (has_asked(rank))
    return;
  const ObjectSection section(channel_.lock);
  memories_.emplace(rank, key != nullptr ? &channel_.memory().reach(process_, *key) : nullptr);
}

void ReachedTargets::start(net::Direction direction, int rank, std::size_t offset,
                           Transfer &local) {
  const ObjectSection section(channel_.lock);
  channel_.memory().move_bytes(direction, process_, *memories_.at(rank), offset, local);
}

Registrations::~Registrations() {
  for (const auto &[channel, registration] : by_channel_)
    if (registration.memory != nullptr) {
      const ObjectSection section(channel->lock);
      channel->memory().release(*registration.memory);
    }
}

const net::MemoryKey *Registrations::key_on(Channel &channel, std::span<std::byte> memory) {
  // The channel's lock comes first, since the caller may be polling that channel.
  const ObjectSection section(channel.lock);
  const std::lock_guard guard(mutex_);
  const auto [found, is_new] = by_channel_.try_emplace(&channel);
  Registration &registration = found->second;
  if (is_new)
    registration.memory = channel.memory().expose(memory, registration.key);
  return registration.memory != nullptr ? &registration.key : nullptr;
}

} // namespace weft::rma
