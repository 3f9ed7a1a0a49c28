#include "p2p/progress.h"

#include "net/network.h"
#include "p2p/operation.h"
#include "p2p/receive.h"
#include "p2p/remote.h"
#include "p2p/service.h"
#include "progress/progress_thread.h"

#include <algorithm>

namespace weft {
namespace {

// A flood from one sender must not keep a turn from ending.
constexpr unsigned packets_per_turn = 2 * Ring::slot_count;

// No call can answer for it: the message may belong to any later receive.
[[noreturn]] WEFT_COLD void end_for_failed_progress(const Endpoint &endpoint) {
  fatal("cannot take in a message: %s; the rank holds %zu MiB of messages that it has not received",
        current_error().what(), endpoint.stored_bytes() >> 20);
}

// Looking at the slot after the awaited packet would cost a cache miss.
WEFT_INLINE bool drain_inbox(Endpoint &endpoint, const Request *until, Intake intake) {
  const auto accept = [&](const Header &header, const std::byte *payload) {
    accept_packet(endpoint, header, payload);
  };
  unsigned taken = 0;
  while (endpoint.inbox.pop(accept))
    // Two ranks that stream to each other must take turns at reading and writing.
    if (++taken == packets_per_turn || intake == Intake::One || endpoint.transfers.is_sending() ||
        (until != nullptr && until->is_complete()))
      break;
  return taken != 0;
}

[[gnu::noinline]] bool advance_long_work(Endpoint &endpoint) {
  bool worked = endpoint.transfers.has_streams() && endpoint.transfers.advance();
  worked |= !endpoint.operations.empty() && advance_operations(endpoint);
  worked |= endpoint.flow_control.has_work() && endpoint.flow_control.advance(endpoint);
  const auto needs_polling = [](const UserRequest *each) {
    return each->operation->needs_polling();
  };
  endpoint.has_operations.store(endpoint.has_long_work(), std::memory_order_relaxed);
  endpoint.needs_polling.store(endpoint.transfers.has_streams() ||
                                   endpoint.flow_control.has_work() ||
                                   std::ranges::any_of(endpoint.operations, needs_polling),
                               std::memory_order_relaxed);
  return worked;
}

WEFT_INLINE bool turn(Endpoint &endpoint, Channel *channel, const Request *until,
                      Intake intake = Intake::All) {
  if (channel == nullptr && !endpoint.has_work())
    return false;
  const ObjectSection section(endpoint.lock, std::try_to_lock);
  // A user's operator, which runs in here, may call MPI.
  if (!section || endpoint.progressing)
    return false;
  endpoint.progressing = true;
  bool worked = false;
  try {
    worked = drain_inbox(endpoint, until, intake);
    if (channel != nullptr && (until == nullptr || !until->is_complete()))
      worked |= poll_remote(endpoint);
    if (endpoint.has_operations.load(std::memory_order_relaxed))
      worked |= advance_long_work(endpoint);
  } catch (const std::exception &) {
    end_for_failed_progress(endpoint);
  }
  endpoint.progressing = false;
  // Another thread of the rank may sleep on what has just completed.
  // For a thread's endpoint that is rare, and the sleeper's nap makes up for the fence. Even a
  // look at the doorbell takes its line from the ring's writers.
  if (worked && endpoint.thread != 0) {
    if (endpoint.thread != thread_identity() ||
        has_slept_at_sibling.load(std::memory_order_relaxed))
      endpoint.inbox.doorbell().ring_after_fence();
  } else if (worked && endpoint.messenger.is_shared()) {
    endpoint.wake();
  }
  return worked;
}

WEFT_INLINE bool attend(Endpoint &endpoint, const Request *until = nullptr,
                        Intake intake = Intake::All) {
  endpoint.note_attendance();
  return turn(endpoint, endpoint.channel.load(std::memory_order_relaxed), until, intake);
}

// The caller's own endpoint, and the main one without its channel, whose lock all would fight for.
WEFT_INLINE bool progress_siblings(Endpoint &done) {
  Messenger &rank = done.messenger;
  Endpoint *const own = rank.known_own_endpoint();
  const bool worked = own != nullptr && own != &done && own != &rank.main && attend(*own);
  return (&done != &rank.main && rank.main.has_work() && !rank.main.lock.is_in_use() &&
          turn(rank.main, nullptr, nullptr)) ||
         worked;
}

[[gnu::noinline]] bool progress_other_roles(const Messenger &done) {
  bool worked = false;
  for (Messenger *role = current_messenger; role != nullptr;
       role = role->outer.load(std::memory_order_relaxed))
    if (role != &done)
      worked |= attend(role->main);
  return worked;
}

WEFT_INLINE bool progress_service(Endpoint *service) {
  return service != nullptr && service->has_work() && progress_alone(*service);
}

// The first `count` services, and that of the rank's channel.
WEFT_INLINE bool progress_services(int count, const Channel *channel) {
  bool worked = false;
  for (int mailbox = 0; mailbox < count; ++mailbox)
    worked |= progress_service(services[mailbox].load(std::memory_order_acquire));
  if (channel != nullptr && channel->index() >= count)
    worked |= progress_service(services[service_of(*channel)].load(std::memory_order_acquire));
  return worked;
}

} // namespace

bool progress(Endpoint &endpoint, const Request *until, Intake intake) {
  count(Counter::polls);
  count(Counter::lines_polled);
  const Messenger &rank = endpoint.messenger;
  bool worked = attend(endpoint, until, intake);
  if (until == nullptr || !worked) {
    if (rank.has_thread_endpoints()) [[unlikely]]
      worked |= progress_siblings(endpoint);
    worked |= progress_services(services_for_all.load(std::memory_order_relaxed),
                                endpoint.channel.load(std::memory_order_relaxed));
    if (Mailbox::has_own_backlogs()) [[unlikely]]
      worked |= Mailbox::flush_backlogs();
  }
  if (current_messenger != &rank || rank.outer.load(std::memory_order_relaxed) != nullptr)
      [[unlikely]]
    worked |= progress_other_roles(rank);
  return worked;
}

bool progress_alone(Endpoint &endpoint) {
  // The work counts for the rank that it is done for, whichever thread does it.
  Counters *const own = current_counters;
  if (endpoint.counters != nullptr)
    current_counters = endpoint.counters;
  const bool worked = turn(endpoint, nullptr, nullptr);
  current_counters = own;
  return worked;
}

// One look at a time serves all waiters of the rank. It takes lines away from each endpoint, and
// keeps the waiter from its own, so it covers only a few for each interval that has passed, and the
// next look goes on.
bool progress_neglected_endpoints(Messenger &rank) {
  constexpr Nanoseconds look_interval = 20 * microsecond;
  const Nanoseconds time = now();
  if (!rank.look_at_siblings.claim(time, look_interval))
    return false;
  const Nanoseconds pause = time - rank.last_look.exchange(time, std::memory_order_relaxed);
  const auto endpoints_in_look = 4 * std::max<Nanoseconds>(pause / look_interval, 1);
  bool worked = false;
  // Closed conversations arrive there, whichever thread waits for them.
  if (Channel *const channel = rank.main.channel.load(std::memory_order_relaxed);
      channel != nullptr && rank.main.is_neglected(Endpoint::StandIn::Sibling) &&
      !rank.main.lock.is_in_use() && !channel->lock.is_in_use())
    worked = turn(rank.main, channel, nullptr);
  Endpoint *each = rank.next_to_look_at.load(std::memory_order_acquire);
  if (each == nullptr)
    each = &rank.main;
  // The acquire pairs with the release in make_thread_endpoint().
  for (int seen = 0; each != nullptr && seen < endpoints_in_look;
       ++seen, each = each->next_sibling.load(std::memory_order_acquire))
    if (!each->is_dozing.load(std::memory_order_relaxed) && each->has_work() &&
        each->is_neglected(Endpoint::StandIn::Sibling) && !each->lock.is_in_use())
      worked |= progress_alone(*each);
  if (worked)
    rank.look_at_siblings.make_due();
  // Also after work, or a busy endpoint would keep the others waiting.
  rank.next_to_look_at.store(each, std::memory_order_release);
  return worked;
}

bool progress_elsewhere() {
  bool worked = poll_transports();
  // A neglected channel leaves its packets in the inbox of its service.
  const int services_to_poll =
      (worked ? service_count : services_for_all).load(std::memory_order_relaxed);
  for (Messenger *role = current_messenger; role != nullptr;
       role = role->outer.load(std::memory_order_relaxed))
    worked |= role->has_thread_endpoints() && progress_neglected_endpoints(*role);
  return progress_services(services_to_poll, nullptr) || worked;
}

} // namespace weft
