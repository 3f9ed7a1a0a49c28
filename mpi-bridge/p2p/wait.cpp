#include "p2p/wait.h"

#include "host/library_progress.h"

namespace weft {
namespace {

constinit std::atomic<const TaskRunner *> task_runner = nullptr;
constinit std::atomic<const WaitObserver *> wait_observer = nullptr;

bool run_tasks_of(const Endpoint &endpoint, const std::atomic<bool> *done) {
  const TaskRunner *const runner = task_runner.load(std::memory_order_relaxed);
  if (!endpoint.messenger.is_shared() || runner == nullptr)
    return false;
  const char *const call = current_call;
  const bool ran = runner->run_tasks(done);
  current_call = call;
  return ran;
}

Sleep prepare_channel_for_sleep(Channel &channel) {
  if (channel.watch.is_transferring())
    return Sleep::Reluctantly;
  return channel.arm() ? Sleep::UntilRung : Sleep::Briefly;
}

} // namespace

void register_task_runner(const TaskRunner &runner) { task_runner.store(&runner); }

void register_wait_observer(const WaitObserver &observer) { wait_observer.store(&observer); }

Sleep prepare_sleep(Endpoint &endpoint) {
  if (!endpoint.inbox.is_drained())
    return Sleep::Reluctantly;
  Channel *const channel = endpoint.channel.load(std::memory_order_relaxed);
  const Sleep sleep = channel != nullptr ? prepare_channel_for_sleep(*channel) : Sleep::UntilRung;
  const bool may_miss_ring = endpoint.has_operations && endpoint.has_unfenced_peers;
  // The thread's other ranks have doorbells of their own.
  const bool is_polled = host::flush_library() || may_miss_ring ||
                         endpoint.needs_polling.load(std::memory_order_relaxed) ||
                         endpoint.messenger.outer.load(std::memory_order_relaxed) != nullptr ||
                         Mailbox::has_own_backlogs();
  return is_polled ? std::min(sleep, Sleep::Briefly) : sleep;
}

bool Waiter::run_tasks() {
  return run_tasks_of(endpoint_,
                      current_messenger == &endpoint_.messenger ? awaited_.done : nullptr);
}

std::uint32_t Waiter::arm_doorbell() {
  if (endpoint_.thread != 0 && endpoint_.thread != thread_identity() && !has_slept_at_sibling)
    has_slept_at_sibling = true;
  const std::uint32_t armed = doorbell().arm();
  if (awaited_.sleepers != nullptr) {
    awaited_.sleepers->fetch_or(awaited_.sleeper_bit);
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }
  return armed;
}

Sleep Waiter::prepare_sleep() {
  const Sleep sleep = weft::prepare_sleep(endpoint_);
  // A task that becomes ready rings no doorbell.
  const bool is_polled = awaited_.rings_no_bell || current_messenger != &endpoint_.messenger ||
                         endpoint_.messenger.is_shared() ||
                         endpoint_.messenger.has_thread_endpoints();
  return is_polled ? std::min(sleep, Sleep::Briefly) : sleep;
}

bool Waiter::needs_ring() {
  return endpoint_.channel.load(std::memory_order_relaxed) == nullptr &&
         prepare_sleep() == Sleep::UntilRung;
}

void Waiter::set_dozing(bool is_dozing) {
  if (endpoint_.thread != 0)
    endpoint_.is_dozing.store(is_dozing, std::memory_order_relaxed);
  if (Channel *const channel = endpoint_.channel.load(std::memory_order_relaxed))
    channel->watch.set_dozer(is_dozing ? &doorbell() : nullptr);
}

void Waiter::still_waiting(Nanoseconds waited) {
  if (const WaitObserver *observer = wait_observer.load(std::memory_order_relaxed))
    observer->still_waiting(endpoint_, call_, awaited_, waited);
}

void note_fruitless_test(Endpoint &endpoint, bool rings_no_bell) {
  static WEFT_THREAD_LOCAL unsigned misses = 0;
  if (++misses % (core_is_crowded() ? shortest_spin : longest_spin / 8) != 0)
    return;
  const CallPause pause;
  if (!run_tasks_of(endpoint, nullptr) && !progress_elsewhere() &&
      (idle_observer == nullptr || !idle_observer->give_way()))
    Waiter(endpoint, {.rings_no_bell = rings_no_bell}).give_way_once();
}

} // namespace weft
