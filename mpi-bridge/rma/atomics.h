// Makes accumulates atomic. Memory is divided into granules, and whoever updates an element holds
// the spin lock of the granule in which it begins. So one element is atomic against a whole array,
// types that no instruction covers are atomic too, and arrays still run at the speed of a loop.
#pragma once

#include "base/backoff.h"
#include "rma/blocks.h"
#include "rma/update.h"

#include <atomic>
#include <span>

namespace weft::rma {

// All zero is unlocked. Granules count from the table's own address, so processes agree on them
// when it lies in a segment that they share.
struct GranuleLocks {
  struct alignas(cache_line) Lock {
    std::atomic<std::uint32_t> taken;
  };
  static constexpr std::size_t granule = 1024;
  static constexpr unsigned index_bits = 10;

  std::array<Lock, 1 << index_bits> locks;
};

// For all memory that only this process maps.
inline constinit GranuleLocks private_memory_locks{};

// Holds one lock at a time, and keeps it from block to block while it can. Never wait inside.
class AtomicSection {
public:
  explicit AtomicSection(GranuleLocks &table) : table_(table) {}
  WEFT_INLINE ~AtomicSection() { leave(); }
  AtomicSection(const AtomicSection &) = delete;
  AtomicSection &operator=(const AtomicSection &) = delete;

  // `operands` and `before` are packed, and are moved past the block. Elements beyond the operands
  // are only read, and only if `before` is not null.
  WEFT_INLINE void apply(const Update &update, Block block, std::span<const std::byte> &operands,
                         std::byte *&before) {
    while (block.size != 0) {
      const std::size_t room = enter(block.address);
      const std::size_t part = block.size <= room
                                   ? block.size
                                   : std::min(block.size, round_up(room, update.element.size));
      if (before != nullptr) {
        update.read(block.address, before, part);
        before += part;
      }
      if (const std::size_t updated = std::min(part, operands.size()); updated != 0) {
        update.combine(block.address, operands.data(), updated);
        operands = operands.subspan(updated);
      }
      block = {block.address + part, block.size - part};
    }
  }

  // `operands` holds the new value, then the expected one.
  void compare_and_swap(Block block, const std::byte *operands, std::byte *before) {
    enter(block.address);
    copy_bytes(before, block.address, block.size);
    if (std::memcmp(before, operands + block.size, block.size) == 0)
      copy_bytes(block.address, operands, block.size);
  }

private:
  // Returns the bytes left in the granule.
  WEFT_INLINE std::size_t enter(const std::byte *address) {
    const std::uintptr_t offset =
        reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(&table_);
    // Hashed, because windows tend to lie a power of two apart.
    const std::uint64_t hash = offset / GranuleLocks::granule * 0x9e3779b97f4a7c15;
    std::atomic<std::uint32_t> &lock = table_.locks[hash >> (64 - GranuleLocks::index_bits)].taken;
    if (&lock != held_) {
      leave();
      // The acquire pairs with the release in leave().
      for (Backoff backoff; lock.exchange(1, std::memory_order_acquire) != 0;)
        while (lock.load(std::memory_order_relaxed) != 0)
          backoff.pause();
      held_ = &lock;
    }
    return GranuleLocks::granule - offset % GranuleLocks::granule;
  }
  WEFT_INLINE void leave() {
    if (held_ != nullptr)
      held_->store(0, std::memory_order_release);
  }

  GranuleLocks &table_;
  std::atomic<std::uint32_t> *held_ = nullptr;
};

} // namespace weft::rma
