// What has endpoints: a rank, or a service of the process. It is never destroyed.
//
// Others know it by the address of its main endpoint, which runs its collectives. The thread of
// a rank keeps that endpoint's lock for the whole region, until a task, an inner team or another
// thread comes to share the rank. Once two threads send or receive, each gets an endpoint for that.
//
// A thread that holds the lock of such an endpoint takes that of no other, except in an
// ExclusiveSection.
#pragma once

#include "base/rota.h"
#include "p2p/incoming_flows.h"
#include "p2p/outgoing_flows.h"

namespace weft {

class Messenger {
public:
  explicit Messenger(std::uint32_t mailbox);
  Messenger(const Messenger &) = delete;
  Messenger &operator=(const Messenger &) = delete;

  // Lets tasks, inner teams and other threads in, for the rest of the region. Any thread, whatever
  // the rank's own is doing.
  void share();
  WEFT_INLINE bool is_shared() const { return shared.load(std::memory_order_relaxed); }

  // For the calling thread's sends and receives. Not under the lock of a thread's endpoint.
  WEFT_INLINE Endpoint &own_endpoint() {
    if (!is_shared()) [[likely]]
      return main;
    Endpoint *const known = known_own_endpoint();
    return known != nullptr ? *known : find_thread_endpoint();
  }
  // Null unless the thread has asked for one, and has not acted as another rank since.
  WEFT_INLINE Endpoint *known_own_endpoint() const {
    return caller_.rank == this ? caller_.endpoint : nullptr;
  }
  WEFT_INLINE bool has_thread_endpoints() const {
    return has_thread_endpoints_.load(std::memory_order_relaxed);
  }
  // Any thread. The acquire pairs with the release in make_thread_endpoint().
  template <class Visit> void for_each_endpoint(Visit visit) {
    for (Endpoint *each = &main; each != nullptr;
         each = each->next_sibling.load(std::memory_order_acquire))
      visit(*each);
  }

  // Any thread calls this after it has made true what a thread of the rank may be waiting for.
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
  // Whether `incoming` or `outgoing` holds anything. Exact under the lock of any endpoint.
  std::atomic<bool> has_flows = false;
  Endpoint main;
  alignas(2 * cache_line) IncomingFlows incoming{*this};
  OutgoingFlows outgoing{*this};
  // A waiting thread's look for endpoints that are neglected, and where the next one begins.
  alignas(2 * cache_line) Rota look_at_siblings;
  std::atomic<Nanoseconds> last_look = 0;
  std::atomic<Endpoint *> next_to_look_at = nullptr;

private:
  friend class BlockedOutside;
  friend class ExclusiveSection;

  struct CallerState {
    const Messenger *rank;
    Endpoint *endpoint;
    unsigned calls_to_wait;
  };
  static inline WEFT_THREAD_LOCAL CallerState caller_{};

  Endpoint &find_thread_endpoint();
  WEFT_COLD Endpoint &make_thread_endpoint();

  std::atomic<int> blocked_threads_ = 0;
  int exclusive_depth_ = 0; // under `lock`
  // Seldom written.
  alignas(2 * cache_line) std::atomic<bool> has_thread_endpoints_ = false;
  std::atomic<std::uintptr_t> only_caller_ = 0;
};

// Holds the locks of all endpoints of a rank. The caller holds none but that of the main one.
class ExclusiveSection {
public:
  explicit ExclusiveSection(Messenger &rank);
  ~ExclusiveSection();
  ExclusiveSection(const ExclusiveSection &) = delete;
  ExclusiveSection &operator=(const ExclusiveSection &) = delete;

private:
  Messenger &rank_;
  ObjectSection main_;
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
