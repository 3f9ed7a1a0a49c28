// The lock of MPI_Win_lock on one target. It lies in memory that the node shares, where all zero is
// unlocked, and any thread of the node may call anything.
//
// Nobody starves. Exclusive claims are granted in order, and between two of them come all shared
// claims that wait. Shared claims may also join shared holders ahead of an exclusive one, but only
// `patience` times. Strict order would deadlock a holder that waits for a message from a rank whose
// shared claim stands behind an exclusive one.
#pragma once

#include "base/backoff.h"

#include <atomic>
#include <bitset>
#include <mutex>
#include <optional>
#include <utility>

namespace weft::rma {

// For a few instructions, between the threads of a node. All zero is unlocked.
class SpinLock {
public:
  // A full fence, as is_locked() needs.
  WEFT_INLINE void lock() {
    if (taken_.exchange(1) != 0) [[unlikely]]
      wait_and_lock();
  }
  WEFT_INLINE void unlock() { taken_.store(0, std::memory_order_release); }
  bool is_locked() const { return taken_.load() != 0; }

private:
  [[gnu::noinline]] void wait_and_lock() {
    Backoff backoff;
    do {
      while (taken_.load(std::memory_order_relaxed) != 0)
        backoff.pause();
    } while (taken_.exchange(1) != 0);
  }

  std::atomic<std::uint32_t> taken_;
};

class WindowLock {
public:
  // Who has waited. The callers choose the bits, and several may share one.
  using Waiters = std::bitset<256>;

  struct Claim {
    bool exclusive;
    std::uint32_t turn; // it holds the lock once that many grants of its kind have been made
  };

  WEFT_INLINE Claim claim(bool exclusive, std::uint32_t patience, std::size_t waiter) {
    const std::lock_guard guard(guard_);
    if (exclusive) {
      const Claim claim{true, ++exclusive_claims_};
      if (holders_ == 0)
        grant_exclusive();
      else
        waiters_.set(waiter);
      return claim;
    }
    const std::uint32_t grants = shared_grants_.load(std::memory_order_relaxed);
    if (!held_exclusively_ && (!has_exclusive_waiter() || overtaken_ < patience)) {
      overtaken_ += has_exclusive_waiter() ? 1 : 0;
      ++holders_;
      return {false, grants};
    }
    ++shared_waiters_;
    waiters_.set(waiter);
    return {false, grants + 1};
  }

  // A shared claim that neither waits nor overtakes. True if it holds the lock.
  bool try_share() {
    const std::lock_guard guard(guard_);
    const bool is_free = !held_exclusively_ && !has_exclusive_waiter();
    holders_ += is_free ? 1 : 0;
    return is_free;
  }

  // The acquire pairs with the releases in release() and grant_exclusive().
  bool is_granted(Claim claim) const {
    return (claim.exclusive ? exclusive_grants_ : shared_grants_).load(std::memory_order_acquire) ==
           claim.turn;
  }

  // Whether a claim waits.
  bool is_wanted() {
    const std::lock_guard guard(guard_);
    return shared_waiters_ != 0 || has_exclusive_waiter();
  }

  // Returns those among whom the new holders are, if any, for the caller to wake.
  WEFT_INLINE std::optional<Waiters> release() {
    const std::lock_guard guard(guard_);
    if (--holders_ != 0)
      return std::nullopt;
    if (std::exchange(held_exclusively_, false) && shared_waiters_ != 0) {
      holders_ = std::exchange(shared_waiters_, 0);
      shared_grants_.fetch_add(1, std::memory_order_release);
    } else if (has_exclusive_waiter()) {
      grant_exclusive();
    } else {
      return std::nullopt;
    }
    return shared_waiters_ != 0 || has_exclusive_waiter() ? waiters_ : std::exchange(waiters_, {});
  }

private:
  bool has_exclusive_waiter() const {
    return exclusive_claims_ != exclusive_grants_.load(std::memory_order_relaxed);
  }
  void grant_exclusive() {
    holders_ = 1;
    held_exclusively_ = true;
    overtaken_ = 0;
    exclusive_grants_.store(exclusive_grants_.load(std::memory_order_relaxed) + 1,
                            std::memory_order_release);
  }

  SpinLock guard_;
  bool held_exclusively_;
  std::uint32_t holders_;
  std::uint32_t overtaken_;
  std::uint32_t shared_waiters_;
  std::uint32_t exclusive_claims_;
  std::atomic<std::uint32_t> exclusive_grants_;
  std::atomic<std::uint32_t> shared_grants_;
  Waiters waiters_;
};
static_assert(sizeof(WindowLock) <= cache_line);

} // namespace weft::rma
