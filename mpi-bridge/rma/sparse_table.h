// An entry for each of many ranks or processes, of which few may be used. Memory grows with those.
// Any thread may read without a lock; one at a time may write. Entries start as zero.
#pragma once

#include "base/compiler.h"

#include <algorithm>
#include <atomic>
#include <vector>

namespace weft::rma {

template <class T> class SparseTable {
public:
  explicit SparseTable(int size) : size_(size), pages_((size + page_size - 1) / page_size) {}
  ~SparseTable() {
    for (const auto &page : pages_)
      delete[] page.load(std::memory_order_relaxed);
  }
  SparseTable(const SparseTable &) = delete;
  SparseTable &operator=(const SparseTable &) = delete;

  // The acquires pair with the releases in set().
  WEFT_INLINE T get(unsigned index) const {
    const Entry *const page = pages_[index / page_size].load(std::memory_order_acquire);
    return page != nullptr ? page[index % page_size].load(std::memory_order_acquire) : T{};
  }
  WEFT_INLINE void set(unsigned index, T value) {
    std::atomic<Entry *> &page = pages_[index / page_size];
    if (page.load(std::memory_order_relaxed) == nullptr) [[unlikely]]
      page.store(new Entry[std::min(size_, page_size)], std::memory_order_release);
    page.load(std::memory_order_relaxed)[index % page_size].store(value, std::memory_order_release);
  }

private:
  using Entry = std::atomic<T>;
  static constexpr unsigned page_size = 256;

  const unsigned size_;
  std::vector<std::atomic<Entry *>> pages_;
};

} // namespace weft::rma
