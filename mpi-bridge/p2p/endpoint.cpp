#include "p2p/endpoint.h"

#include "base/process.h"
#include "net/network.h"
#include "p2p/progress.h"
#include "progress/progress_thread.h"
#include "shm/alarm.h"

#include <climits>

namespace weft {
namespace {

constinit std::atomic<Endpoint *> newest_endpoint = nullptr;
std::mutex creating;

// If ranks serve so many between two rounds of the progress thread, they attend to the service.
constexpr std::uint32_t packets_of_a_burst = 8;

} // namespace

Endpoint::Endpoint(Messenger &messenger, std::uint32_t mailbox, Counters *counters)
    : inbox(mailbox), messenger(messenger), address{process.rank, mailbox, 0},
      channel(channel_for(mailbox)),
      leaves_main_channel(channel != nullptr && (mailbox >= first_thread_mailbox ||
                                                 settings.vci_policy == VciPolicy::RoundRobin)),
      counters(counters), matcher(settings.list_matcher ? INT_MAX : 0) {}

void Endpoint::announce() {
  const std::lock_guard guard(creating);
  next_created = newest_endpoint.load();
  newest_endpoint.store(this);
  register_source();
}

Endpoint *Endpoint::newest() { return newest_endpoint.load(); }

void Endpoint::entrust_to_progress_thread() {
  entrusted_.store(true);
  if (lock.is_kept())
    lock.try_take_away_for_now();
  start_progress_thread();
  shm::wake_progress_thread();
}

bool Endpoint::is_watched() const {
  return is_awaited_ || entrusted_ || has_operations || transfers.has_unanswered_rts() ||
         messenger.incoming.has_gaps();
}

bool Endpoint::is_left_for_host() const {
  return this == &messenger.main && messenger.is_blocked_outside();
}

bool Endpoint::depends_on_progress_thread() const { return entrusted_ || is_left_for_host(); }

bool Endpoint::poll_unattended() {
  inbox.doorbell().pass_on_ring();
  // Standing in for a rank whose threads are busy with OpenMP is part of the integration.
  const bool may_stand_in =
      settings.openmp_integration || !messenger.is_shared() || is_left_for_host();
  if (!may_stand_in || lock.is_kept() || lock.is_in_use() || is_dozing)
    return false;
  // If ranks attend to a service, the progress thread finds work there only because it has taken
  // their core. So it should not come back sooner.
  const bool is_attended =
      is_service(address.mailbox) && packets_taken() - packets_after_poll_ >= packets_of_a_burst;
  const bool worked = progress_alone(*this);
  packets_after_poll_ = packets_taken();
  if (worked)
    wake();
  return worked && !is_attended;
}

void Endpoint::ask_for_watch() {
  start_progress_thread();
  inbox.ask_for_watch();
}

void Endpoint::watch() {
  is_awaited_ = inbox.take_watch_request() || (is_awaited_ && !inbox.is_drained());
  stands_in_ = is_watched() && is_neglected(StandIn::ProgressThread) &&
               settings.openmp_integration && !inbox.doorbell().has_sleeper() &&
               (!lock.is_kept() || ((entrusted_ || has_work()) && lock.try_take_away_for_now()));
}

shm::Pace Endpoint::needs_timer() {
  using enum shm::Pace;
  const shm::Pace otherwise = inbox.wants_watch() || is_watched() ? Slow : Asleep;
  if (lock.is_kept())
    return otherwise;
  if (entrusted_)
    if (const ObjectSection section{lock, std::try_to_lock}; section && !has_unfinished_work())
      entrusted_ = false;
  if (!entrusted_ && !stands_in_ && !is_left_for_host() && !is_service(address.mailbox))
    return otherwise;
  // While packets keep coming, an armed doorbell would cost their senders a system call each time.
  if (std::exchange(packets_seen_, packets_taken()) != packets_taken())
    return Quick;
  inbox.doorbell().arm_for_progress_thread();
  return needs_polling || !inbox.is_drained() ? Quick : otherwise;
}

} // namespace weft
