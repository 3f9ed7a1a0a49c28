// A large table that is mostly empty.
#pragma once

#include "base/compiler.h"

#include <array>
#include <atomic>

namespace weft {

// An array of `size` pointers that takes memory only where it is used. Any thread may read it
// without a lock; the writers of one index exclude each other.
template <class T, std::uint32_t size> class SparseArray {
public:
  WEFT_INLINE T *get(std::uint32_t index) const {
    // Both acquires pair with the releases in set().
    const Block *block =
        index < size ? blocks_[index / block_size].load(std::memory_order_acquire) : nullptr;
    return block != nullptr ? (*block)[index % block_size].load(std::memory_order_acquire)
                            : nullptr;
  }

  void set(std::uint32_t index, T *value) {
    std::atomic<Block *> &block = blocks_[index / block_size];
    if (block.load() == nullptr) {
      auto *const fresh = new Block{};
      if (Block *none = nullptr; !block.compare_exchange_strong(none, fresh))
        delete fresh;
      else
        fresh->older = newest_.exchange(fresh);
    }
    (*block.load())[index % block_size].store(value, std::memory_order_release);
  }

private:
  static constexpr std::uint32_t block_size = 1024;
  // Aligned, so that readers share no cache line with the data of the thread that allocated it.
  struct alignas(2 * cache_line) Block : std::array<std::atomic<T *>, block_size> {
    const Block *older;
  };

  // A leak checker would miss the blocks of an array that lies in a mapping of its own.
  static inline constinit std::atomic<const Block *> newest_ = nullptr;
  std::array<std::atomic<Block *>, size / block_size> blocks_{};
};

} // namespace weft
