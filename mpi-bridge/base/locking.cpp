#include "base/locking.h"

#include "base/error.h"
#include "base/fence.h"

#include <cerrno>
#include <mpi.h>

namespace weft {
namespace {

// So many atomic instructions cost about as much as taking the lock away again.
constexpr std::uint16_t sections_per_take_away = 1024;

} // namespace

// A failed attempt must not write, or it would keep the keeper out.
bool ObjectLock::try_lock_kept() {
  if (is_shared() && keeper() != thread_identity() && (holder() & taken_away) == 0)
    try_take_away(for_now);
  return (keeper() == thread_identity() || (holder() & taken_away) != 0) && try_hold() &&
         settle_with_keeper();
}

// The caller is in `holder_`. If the lock belongs to another keeper, it leaves again.
bool ObjectLock::settle_with_keeper() {
  if (const std::uintptr_t keeps = keeper(); keeps == thread_identity()) {
    if ((holder() & for_good) != 0)
      keeper_.store(0, std::memory_order_relaxed);
    sections_until_kept_ -= sections_until_kept_ != 0 ? 1 : 0;
    if (sections_until_kept_ == 0)
      holder_.store(holder() & ~for_now, std::memory_order_relaxed);
  } else if (keeps != 0 && (holder() & taken_away) == 0) {
    unlock();
    return false;
  } else if (is_shared()) {
    sections_until_kept_ = sections_per_take_away;
  }
  return true;
}

bool ObjectLock::try_take_away(std::uintptr_t how) {
  if (!try_hold())
    return false;
  const bool is_free = keeper() == 0 || (holder() & taken_away) != 0 ||
                       (fence_all_threads() && (keeper() & in_section) == 0);
  holder_.store((holder() & taken_away) | (is_free ? how : 0), std::memory_order_release);
  return is_free;
}

void ObjectLock::take_away_for_good() {
  if ((holder() & ~taken_away) == thread_identity())
    return holder_.store(holder() | for_good, std::memory_order_relaxed);
  for (Backoff backoff; !try_take_away(for_good); backoff.pause())
    if (!fence_all_threads())
      fatal("a second thread of a rank needs the system call membarrier: %s", strerror(errno));
}

bool ObjectLock::share() {
  static const bool can_take_away = fence_all_threads();
  if (keeper() != thread_identity() || is_mine() || !can_take_away)
    return stop_keeping();
  lock();
  is_shared_.store(true, std::memory_order_relaxed);
  sections_until_kept_ = sections_per_take_away;
  holder_.store((holder() & taken_away) | for_now, std::memory_order_release);
  return true;
}

void ObjectLock::start_keeping(std::uintptr_t unless) {
  if constexpr (locking == Locking::LockFree) {
    const ObjectSection section(*this);
    is_shared_.store(false, std::memory_order_relaxed);
    sections_until_kept_ = 0;
    if ((holder() & ~taken_away) != thread_identity()) {
      keeper_.store(thread_identity() | in_section, std::memory_order_release);
    } else if ((holder() & unless) == 0) {
      WEFT_ASSERT((keeper() & ~in_section) == thread_identity() || keeper() == 0);
      keeper_.store(thread_identity(), std::memory_order_relaxed);
      holder_.store(thread_identity(), std::memory_order_relaxed);
    }
  }
}

void ObjectLock::wait_for_lock() {
  for (Backoff backoff; (holder() & ~taken_away) != 0 || !try_lock(); backoff.pause())
    if (!is_shared() && is_kept() && keeper() != thread_identity())
      fail(MPI_ERR_OTHER, "the handle belongs to another rank; only that rank, its tasks and its "
                          "inner teams may use it");
}

} // namespace weft
