// Tables that map handles to Weft's objects.
#pragma once

#include "base/error.h"

#include <array>
#include <atomic>
#include <deque>
#include <mpi.h>
#include <mutex>

namespace weft {

WEFT_INLINE std::uint32_t handle_index(int handle, int null_handle) {
  return static_cast<std::uint32_t>(handle) - static_cast<std::uint32_t>(null_handle);
}

// An array of `size` pointers that takes memory only where it is used. Any thread may read it
// without a lock; writers exclude each other.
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
    if (block.load(std::memory_order_relaxed) == nullptr)
      block.store(new Block{}, std::memory_order_release);
    (*block.load(std::memory_order_relaxed))[index % block_size].store(value,
                                                                       std::memory_order_release);
  }

private:
  static constexpr std::uint32_t block_size = 1024;
  using Block = std::array<std::atomic<T *>, block_size>;

  std::array<std::atomic<Block *>, size / block_size> blocks_{};
};

// Maps handles from `base` + 1 on to objects that it does not own. Any thread may call anything.
template <class T, int base, std::uint32_t capacity = 1U << 22> class HandleTable {
public:
  // Null for a handle that is not in use.
  WEFT_INLINE T *find(int handle) const { return objects_.get(handle_index(handle, base)); }

  // `plural` names the objects in the message at the limit.
  int add(T *object, const char *plural) {
    const std::lock_guard guard(mutex_);
    const bool reuse = !retired().empty() && (retired().size() > quarantine || next_ == capacity);
    if (!reuse && next_ == capacity)
      fail(MPI_ERR_OTHER, "too many %s; a process can have %u at once", plural, capacity - 1);
    const std::uint32_t index = reuse ? retired().front() : next_;
    objects_.set(index, object);
    if (reuse)
      retired().pop_front();
    else
      ++next_;
    return base + static_cast<int>(index);
  }

  void remove(int handle) {
    const std::lock_guard guard(mutex_);
    objects_.set(handle_index(handle, base), nullptr);
    retired().push_back(handle_index(handle, base));
  }

private:
  // Freed handles rest for a while, so that using one is reported.
  static constexpr std::size_t quarantine = 256;

  // Never destroyed: handles are still freed while the program exits.
  std::deque<std::uint32_t> &retired() {
    if (retired_ == nullptr)
      retired_ = new std::deque<std::uint32_t>;
    return *retired_;
  }

  SparseArray<T, capacity> objects_;
  std::mutex mutex_;
  std::deque<std::uint32_t> *retired_ = nullptr;
  std::uint32_t next_ = 1;
};

} // namespace weft
