// The messaging state of one rank. Endpoints are reused but never destroyed, so a pointer to one
// stays safe to poll.
//
// `lock` guards everything but the inbox's writing side and the atomics. The thread of a rank keeps
// it for the whole region, until a task or an inner team comes to share the rank.
#pragma once

#include "net/channel.h"
#include "p2p/sequencer.h"
#include "p2p/shared_copy.h"
#include "p2p/unexpected.h"
#include "p2p/user_request.h"
#include "shm/inbox.h"

namespace weft {

class Endpoint {
public:
  // Enters the endpoint under this mailbox number, for good.
  explicit Endpoint(std::uint32_t mailbox);
  Endpoint(const Endpoint &) = delete;
  Endpoint &operator=(const Endpoint &) = delete;

  // Lets tasks, inner teams and the progress thread in, for the rest of the region.
  void share() {
    if (!shared.load(std::memory_order_relaxed))
      shared.store(true, std::memory_order_relaxed);
    lock.stop_keeping();
  }

  // Any thread, after it has made true what a thread of the rank may be waiting for.
  WEFT_INLINE void wake() { inbox.doorbell().ring(); }

  // Whether another rank could come to wait for this endpoint's progress. Under the lock.
  bool has_unfinished_work() const { return matcher.posted_count() != 0 || !operations.empty(); }

  // Adds the finished object to the list of all endpoints, which runs through `next_created`.
  void announce();
  static Endpoint *newest();

  Inbox inbox;
  ObjectLock lock;
  std::atomic<bool> shared = false;
  std::atomic<bool> has_operations = false; // a hint, for threads without the lock
  bool progressing = false;
  Address address;
  std::atomic<Channel *> channel = nullptr; // null in a job of one process
  // The endpoint that the same thread acted as before, and still drives.
  std::atomic<Endpoint *> outer = nullptr;
  Counters *counters = nullptr; // null unless WEFT_STATS is set
  Matcher matcher;
  UnexpectedPool store;
  RequestPool requests;
  std::size_t abandoned_limit = 16384;   // see hold_back_sender()
  std::vector<UserRequest *> operations; // running
  Sequencer sequencer;
  SharedCopy shared_copy;
  Endpoint *next_created = nullptr;
};

// The rank that the thread acts as, or null.
inline WEFT_THREAD_LOCAL Endpoint *current_endpoint = nullptr;

WEFT_INLINE void act_as(Endpoint *endpoint) {
  current_endpoint = endpoint;
  current_counters = endpoint != nullptr ? endpoint->counters : nullptr;
}

// Acts as another rank, or as none, for a scope.
class ActingAs {
public:
  explicit ActingAs(Endpoint *endpoint) { act_as(endpoint); }
  ~ActingAs() { act_as(previous_); }
  ActingAs(const ActingAs &) = delete;
  ActingAs &operator=(const ActingAs &) = delete;

private:
  Endpoint *previous_ = current_endpoint;
};

} // namespace weft
