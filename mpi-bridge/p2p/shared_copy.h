// A large copy that two threads divide: one takes chunks from the front and the other from the
// back. Two ranks keep their ends whichever of them sends, so each half stays in the same cache.
//
// One thread at a time calls begin() and then finish(). Any thread may call help() at any time; it
// serves whichever copy is under way.
#pragma once

#include "base/backoff.h"

#include <algorithm>
#include <atomic>

namespace weft {

class SharedCopy {
public:
  // Below this, inviting the sender costs more than it saves.
  static constexpr std::size_t smallest = 32 * 1024;

  void begin(std::byte *to, const std::byte *from, std::size_t size, bool from_front) {
    owner_from_front_.store(from_front, std::memory_order_relaxed);
    to_ = to;
    from_ = from;
    size_ = size;
    chunk_ = std::clamp(round_up(size / 8, 4096), smallest / 2, std::size_t{1} << 20);
    helped_.store(0, std::memory_order_relaxed);
    // Pairs with the acquire in copy_chunks().
    unclaimed_.store({0, chunk_count()}, std::memory_order_release);
  }

  // Returns when every byte is copied.
  void finish() {
    const std::uint32_t left_to_helpers = chunk_count() - copy_chunks(true);
    // Pairs with the release in copy_chunks().
    for (Backoff backoff; helped_.load(std::memory_order_acquire) != left_to_helpers;)
      backoff.pause();
  }

  void help() { copy_chunks(false); }

private:
  struct alignas(8) Range {
    std::uint32_t first;
    std::uint32_t end;
  };

  std::uint32_t chunk_count() const { return (size_ + chunk_ - 1) / chunk_; }

  std::uint32_t copy_chunks(bool is_owner) {
    std::uint32_t copied = 0;
    for (Range range = unclaimed_.load(std::memory_order_relaxed); range.first != range.end;) {
      const bool from_front = owner_from_front_.load(std::memory_order_relaxed) == is_owner;
      const Range rest =
          from_front ? Range{range.first + 1, range.end} : Range{range.first, range.end - 1};
      if (!unclaimed_.compare_exchange_weak(range, rest, std::memory_order_acquire,
                                            std::memory_order_relaxed))
        continue;
      // The claim keeps the copy from finishing, so its description is stable now.
      const std::size_t offset = (from_front ? range.first : rest.end) * chunk_;
      std::memcpy(to_ + offset, from_ + offset, std::min(chunk_, size_ - offset));
      if (!is_owner)
        helped_.fetch_add(1, std::memory_order_release);
      ++copied;
      range = rest;
    }
    return copied;
  }

  alignas(cache_line) std::atomic<Range> unclaimed_{};
  std::atomic<std::uint32_t> helped_ = 0;
  std::atomic<bool> owner_from_front_ = true; // a stale value costs only speed
  std::byte *to_ = nullptr;
  const std::byte *from_ = nullptr;
  std::size_t size_ = 0;
  std::size_t chunk_ = 1;
};

} // namespace weft
