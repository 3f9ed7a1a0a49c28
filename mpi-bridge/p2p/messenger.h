// What has endpoints: a rank, or a service of the process. It is never destroyed.
//
// Others know it by the address of its main endpoint, which also runs its operations. The thread of
// a rank keeps that endpoint's lock for the whole region, until a task, an inner team or another
// thread comes to share the rank.
#pragma once

#include "p2p/endpoint.h"

namespace weft {

class Messenger {
public:
  explicit Messenger(std::uint32_t mailbox);
  Messenger(const Messenger &) = delete;
  Messenger &operator=(const Messenger &) = delete;

  // NOLINTNEXTLINE(*-explicit-*): what belongs to no thread in particular goes through `main`
  operator Endpoint &() { return main; }

  // Lets tasks, inner teams and other threads in, for the rest of the region. Any thread, whatever
  // the rank's own is doing.
  void share();
  WEFT_INLINE bool is_shared() const { return shared.load(std::memory_order_relaxed); }

  // Any thread, after it has made true what a thread of the rank may be waiting for.
  WEFT_INLINE void wake() { main.wake(); }

  bool is_blocked_outside() const { return blocked_threads_ != 0; }
  // For the progress thread: whether the rank can be expected to come back to its messages.
  bool computes() const { return is_in_region && !is_blocked_outside(); }

  Address address;
  Counters *const counters; // null unless WEFT_STATS is set
  ObjectLock &lock;         // of `main`; it also guards the rank's objects in the layers above
  std::atomic<bool> shared = false;
  std::atomic<bool> is_in_region = false;
  // The rank that the same thread acted as before, and still drives.
  std::atomic<Messenger *> outer = nullptr;
  Endpoint main;

private:
  friend class BlockedOutside;

  std::atomic<int> blocked_threads_ = 0;
};

// The rank that the thread acts as, or null.
inline WEFT_THREAD_LOCAL Messenger *current_messenger = nullptr;

WEFT_INLINE void act_as(Messenger *messenger) {
  current_messenger = messenger;
  current_counters = messenger != nullptr ? messenger->counters : nullptr;
}

// Spans a call in which the thread may block outside Weft. The progress thread drives the ranks
// that it acts as meanwhile.
class BlockedOutside {
public:
  BlockedOutside();
  ~BlockedOutside();
  BlockedOutside(const BlockedOutside &) = delete;
  BlockedOutside &operator=(const BlockedOutside &) = delete;

private:
  // The ranks, each with whether the thread kept its lock.
  std::vector<std::pair<Messenger *, bool>> left_;
  [[no_unique_address]] CallPause pause_;
};

// Acts as another rank, or as none, for a scope.
class ActingAs {
public:
  explicit ActingAs(Messenger *messenger) { act_as(messenger); }
  ~ActingAs() { act_as(previous_); }
  ActingAs(const ActingAs &) = delete;
  ActingAs &operator=(const ActingAs &) = delete;

private:
  Messenger *previous_ = current_messenger;
};

} // namespace weft
