// The messaging state of one rank. Endpoints are reused but never destroyed, so a pointer to one
// stays safe to poll.
//
// `lock` guards everything but the inbox's writing side and the atomics. The thread of a rank keeps
// it for the whole region, until a task or an inner team comes to share the rank.
#pragma once

#include "net/channel.h"
#include "p2p/flow_control.h"
#include "p2p/rendezvous.h"
#include "p2p/sequencer.h"
#include "p2p/unexpected.h"
#include "p2p/user_request.h"
#include "progress/source.h"
#include "shm/inbox.h"

namespace weft {

class Endpoint : public ProgressSource {
public:
  // Enters the endpoint under this mailbox number, for good.
  explicit Endpoint(std::uint32_t mailbox);
  Endpoint(const Endpoint &) = delete;
  Endpoint &operator=(const Endpoint &) = delete;

  // Lets tasks, inner teams and other threads in, for the rest of the region. Any thread, whatever
  // the rank's own is doing.
  void share() {
    // The acquire pairs with the release below: the lock is no longer kept.
    if (shared.load(std::memory_order_acquire))
      return;
    if (!lock.stop_keeping())
      lock.take_away_for_good();
    shared.store(true, std::memory_order_release);
  }

  // Any thread, after it has made true what a thread of the rank may be waiting for.
  WEFT_INLINE void wake() { inbox.doorbell().ring(); }

  // Whether another rank could come to wait for this endpoint's progress. Under the lock.
  bool has_unfinished_work() {
    return matcher.posted_count() != 0 || has_long_work() || rendezvous.has_unanswered_rts() ||
           inbox.is_congested();
  }
  // What takes turns of progress although no packet arrives. Under the lock.
  bool has_long_work() const {
    return !operations.empty() || rendezvous.has_streams() || flow_control.has_work();
  }
  // Under the lock, when some has begun. Unless it is awaited, the rank may go on to compute.
  void note_long_work(bool is_polled, bool is_awaited = false) {
    has_operations.store(true, std::memory_order_relaxed);
    if (is_polled)
      needs_polling.store(true, std::memory_order_relaxed);
    if (!is_awaited)
      ask_for_watch();
  }
  // Until its long work and its sends are done, the progress thread stands in for the rank whenever
  // that has made no progress for a while. Any thread.
  void ask_for_watch();
  // Each turn of progress by a thread of the rank says so.
  WEFT_INLINE void note_attendance() {
    if (!is_attended_.load(std::memory_order_relaxed)) [[unlikely]]
      is_attended_.store(true, std::memory_order_relaxed);
  }
  // In unexpected messages. Under the lock.
  std::size_t stored_bytes() const { return unexpected.bytes() + flow_control.bytes_taken_in(); }

  // Has the progress thread drive the endpoint, whenever its lock is free, until that work is done.
  void entrust_to_progress_thread();

  bool poll_unattended() override;
  void watch() override;
  shm::Pace needs_timer() override;
  bool depends_on_progress_thread() const override { return entrusted_ || is_blocked_outside(); }
  bool is_blocked_outside() const { return blocked_threads_ != 0; }
  // For the progress thread: whether the rank can be expected to come back to its messages.
  bool computes() const { return is_in_region && !is_blocked_outside(); }

  // Adds the finished object to the list of all endpoints, which runs through `next_created`.
  void announce();
  static Endpoint *newest();

  Inbox inbox;
  ObjectLock lock;
  std::atomic<bool> shared = false;
  std::atomic<bool> is_in_region = false;
  // Hints, for threads without the lock: it has long work; and some of them may move
  // although the doorbell does not ring.
  std::atomic<bool> has_operations = false;
  std::atomic<bool> needs_polling = false;
  // Some ranks ring for its operations without a fence, so a sleep may miss that; see FastboxEnd.
  std::atomic<bool> has_unfenced_peers = false;
  bool progressing = false;
  Address address;
  std::atomic<Channel *> channel = nullptr; // null in a job of one process
  // The endpoint that the same thread acted as before, and still drives.
  std::atomic<Endpoint *> outer = nullptr;
  Counters *counters = nullptr; // null unless WEFT_STATS is set
  Matcher matcher;
  UnexpectedPool unexpected;
  RtsIndex unexpected_rts;
  RequestPool requests;
  std::size_t abandoned_limit = 16384;   // see hold_back_sender()
  std::vector<UserRequest *> operations; // running
  Sequencer sequencer;
  Rendezvous rendezvous;
  FlowControl flow_control;
  Endpoint *next_created = nullptr;

private:
  friend class BlockedOutside;

  bool is_watched() const {
    return is_awaited_ || has_operations || rendezvous.has_unanswered_rts();
  }

  std::atomic<bool> is_attended_ = false; // since the progress thread last looked
  std::atomic<int> blocked_threads_ = 0;
  std::atomic<bool> entrusted_ = false;
  // The progress thread's own.
  bool is_awaited_ = false; // the sender of a packet in the inbox may be waiting
  bool stands_in_ = false;
  std::uint32_t packets_seen_ = 0;
  std::uint32_t packets_after_poll_ = 0;
};

// The rank that the thread acts as, or null.
inline WEFT_THREAD_LOCAL Endpoint *current_endpoint = nullptr;

WEFT_INLINE void act_as(Endpoint *endpoint) {
  current_endpoint = endpoint;
  current_counters = endpoint != nullptr ? endpoint->counters : nullptr;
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
  // The endpoints, each with whether the thread kept its lock.
  std::vector<std::pair<Endpoint *, bool>> left_;
  [[no_unique_address]] CallPause pause_;
};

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
