// What one thread needs to send and receive without meeting another: an inbox, a matcher, a pool of
// requests and a channel. Endpoints are reused but never destroyed, so a pointer to one stays safe
// to poll.
//
// `lock` guards everything but the inbox's writing side and the atomics. The thread that the
// endpoint is for keeps it, and so takes it without an atomic instruction.
#pragma once

#include "net/channel.h"
#include "p2p/flow_control.h"
#include "p2p/flows.h"
#include "p2p/node_transfers.h"
#include "p2p/unexpected.h"
#include "p2p/user_request.h"
#include "progress/source.h"
#include "shm/inbox.h"

namespace weft {

class Messenger;

class Endpoint final : public ProgressSource {
public:
  // Who looks, from time to time, whether the endpoint has been left alone.
  enum class StandIn : std::uint8_t { ProgressThread = 1, Sibling = 2 };

  // Enters the endpoint under this mailbox number, for good.
  Endpoint(Messenger &messenger, std::uint32_t mailbox, Counters *counters);
  Endpoint(const Endpoint &) = delete;
  Endpoint &operator=(const Endpoint &) = delete;

  // Any thread calls this after it has made true what a thread may be waiting for here.
  WEFT_INLINE void wake() { inbox.doorbell().ring(); }

  // A hint, for any thread: whether a turn of progress would find something besides the channel.
  WEFT_INLINE bool has_work() {
    return inbox.has_packet() || has_operations.load(std::memory_order_relaxed);
  }
  // Whether another rank could come to wait for this endpoint's progress. Under the lock.
  bool has_unfinished_work() {
    return matcher.posted_count() != 0 || has_long_work() || transfers.has_unanswered_rts() ||
           inbox.is_congested();
  }
  // Long work is what needs turns of progress although no packet arrives. Under the lock.
  bool has_long_work() const {
    return !operations.empty() || transfers.has_streams() || flow_control.has_work();
  }
  // Is called under the lock when long work has begun. Unless it is awaited, the rank may go on to
  // compute.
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
  // Each turn of progress by a thread of the rank calls this, which keeps stand-ins away.
  WEFT_INLINE void note_attendance() {
    if (absences_.load(std::memory_order_relaxed) != 0) [[unlikely]]
      absences_.store(0, std::memory_order_relaxed);
  }
  // Whether there has been no such turn since this stand-in last asked.
  bool is_neglected(StandIn asker) {
    const auto bit = static_cast<std::uint8_t>(asker);
    return (absences_.fetch_or(bit, std::memory_order_relaxed) & bit) != 0;
  }
  // Under the lock, for a packet that a channel hands straight to a service.
  void note_packet_past_inbox() {
    packets_past_inbox_.store(packets_past_inbox_.load(std::memory_order_relaxed) + 1,
                              std::memory_order_relaxed);
  }
  // The bytes that unexpected messages hold. The caller holds the lock.
  std::size_t stored_bytes() const { return unexpected.bytes() + flow_control.bytes_taken_in(); }

  // Has the progress thread drive the endpoint, whenever its lock is free, until its work is done.
  void entrust_to_progress_thread();

  bool poll_unattended() override;
  void watch() override;
  shm::Pace needs_timer() override;
  bool depends_on_progress_thread() const override;

  // Adds the finished object to the list of all endpoints, which runs through `next_created`.
  void announce();
  static Endpoint *newest();

  Inbox inbox;
  Messenger &messenger;
  ObjectLock lock;
  // Hints, for threads without the lock: whether it has long work, and whether some of that may
  // move although the doorbell does not ring.
  std::atomic<bool> has_operations = false;
  std::atomic<bool> needs_polling = false;
  // Some ranks ring for its operations without a fence, so a sleep may miss that; see FastboxEnd.
  std::atomic<bool> has_unfenced_peers = false;
  std::atomic<bool> is_dozing = false; // a thread waits here, and has given up its core
  bool progressing = false;
  const Address address;
  std::atomic<Channel *> channel = nullptr; // null in a job on one node
  // Whether its messages to other nodes may take another channel than the rank's main one.
  const bool leaves_main_channel;
  Counters *const counters; // its messenger's
  RecentFlows recent;
  Matcher matcher;
  UnexpectedPool unexpected;
  RtsIndex unexpected_rts;
  RequestPool requests;
  std::size_t abandoned_limit = 16384;   // see hold_back_sender()
  std::vector<UserRequest *> operations; // running; those with user code only on a main one
  NodeTransfers transfers;
  FlowControl flow_control;
  unsigned unclaimed_receives = 0; // by its thread; see IncomingFlows
  // Set before other threads can find it.
  alignas(cache_line) Endpoint *next_created = nullptr;
  std::atomic<Endpoint *> next_sibling = nullptr; // of the same messenger
  std::uintptr_t thread = 0;                      // that it is for; 0 for a main endpoint

private:
  std::uint32_t packets_taken() const {
    return inbox.packets_read() + packets_past_inbox_.load(std::memory_order_relaxed);
  }
  bool is_watched() const;
  bool is_left_for_host() const;

  alignas(cache_line) std::atomic<std::uint8_t> absences_ = 0; // a bit for each StandIn
  std::atomic<bool> entrusted_ = false;
  std::atomic<std::uint32_t> packets_past_inbox_ = 0;
  // The progress thread's own.
  bool is_awaited_ = false; // the sender of a packet in the inbox may be waiting
  bool stands_in_ = false;
  std::uint32_t packets_seen_ = 0;
  std::uint32_t packets_after_poll_ = 0;
};

} // namespace weft
