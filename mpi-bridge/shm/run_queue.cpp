#include "shm/run_queue.h"

#include "base/assertion.h"
#include "base/machine.h"

#include <bit>

namespace weft::shm {
namespace {

using Mask = RunQueue::Mask;
using enum QueueSlot::State;
constexpr auto relaxed = std::memory_order_relaxed;

// Linux's thread ids have 22 bits. From BeingMoved on, only the mover hands the word back.
std::uint32_t slot_word(std::uint32_t thread, QueueSlot::State state) { return thread * 8 + state; }
std::uint32_t thread_in(std::uint32_t word) { return word / 8; }
QueueSlot::State state_in(std::uint32_t word) { return static_cast<QueueSlot::State>(word % 8); }

std::atomic<Meeting> &last_ended_at(std::uint32_t place) {
  return run_queues->ended[place % run_queues->ended.size()];
}

Mask ready_in(const RunQueue &queue) {
  Mask stalled = queue.stalled.load(relaxed);
  if (const Mask at_meeting = queue.at_meeting.load(relaxed); at_meeting != 0)
    if (const Meeting meeting = queue.meeting.load(relaxed);
        last_ended_at(meeting.place).load(relaxed) == meeting)
      stalled &= ~at_meeting;
  return queue.members.load(relaxed) & ~stalled;
}

void dismiss_meeting(RunQueue &queue) { queue.stalled &= ~queue.at_meeting.exchange(0); }

std::optional<unsigned> enter(RunQueue &queue, std::uint32_t thread) {
  for (Mask rest = ~queue.members; rest != 0; rest &= rest - 1) {
    const unsigned slot = std::countr_zero(rest);
    const Mask bit = Mask{1} << slot;
    if (std::uint32_t old = queue.slots[slot];
        state_in(old) < BeingMoved && (queue.members.fetch_or(bit) & bit) == 0 &&
        queue.slots[slot].compare_exchange_strong(old, slot_word(thread, Awake))) {
      for (std::atomic<Mask> *mask : {&queue.stalled, &queue.at_meeting, &queue.suspects})
        *mask &= ~bit;
      return slot;
    }
  }
  return std::nullopt;
}

// Narrowing a queued thread's affinity moves it at once, and widening it again leaves it there.
bool move_thread(pid_t thread, unsigned cpu) {
  cpu_set_t allowed;
  cpu_set_t only{};
  CPU_SET(cpu, &only);
  if (sched_getaffinity(thread, sizeof allowed, &allowed) != 0 || !CPU_ISSET(cpu, &allowed) ||
      sched_setaffinity(thread, sizeof only, &only) != 0)
    return false;
  WEFT_PAUSE_POINT("run_queue.narrowed");
  sched_setaffinity(thread, sizeof allowed, &allowed);
  return true;
}

} // namespace

void note_ready(Ticket ticket) {
  run_queues->of_cpu[(ticket - 1) / RunQueue::slot_count].stalled &=
      ~(Mask{1} << (ticket - 1) % RunQueue::slot_count);
}

void note_end_of(Meeting meeting) {
  if (run_queues != nullptr)
    last_ended_at(meeting.place).store(meeting, relaxed);
}

bool QueueSlot::is_member() const {
  return (queue().members.load(relaxed) & bit()) != 0 && thread_in(word().load(relaxed)) == thread_;
}

bool QueueSlot::join() {
  if (run_queues == nullptr)
    return false;
  if (thread_ == 0)
    thread_ = gettid();
  const unsigned cpu = static_cast<unsigned>(sched_getcpu()) % CPU_SETSIZE;
  if (is_member()) {
    if ((queue().suspects.load(relaxed) & bit()) != 0)
      queue().suspects &= ~bit();
    if (cpu == cpu_) [[likely]]
      return true;
    queue().members &= ~bit();
  }
  cpu_ = cpu;
  const std::optional<unsigned> slot = enter(queue(), thread_);
  slot_ = slot.value_or(0);
  return slot.has_value();
}

void QueueSlot::stall(Meeting meeting) {
  RunQueue &own = queue();
  if (meeting != no_meeting) {
    // The queue follows one meeting, so those at another count as ready from now on.
    if (own.meeting.load(relaxed) != meeting) {
      dismiss_meeting(own);
      own.meeting.store(meeting, relaxed);
    }
    own.at_meeting |= bit();
  }
  own.stalled |= bit();
}

bool QueueSlot::is_stalled() const { return (queue().stalled.load(relaxed) & bit()) != 0; }

void QueueSlot::go_on() {
  RunQueue &own = queue();
  if ((own.at_meeting.load(relaxed) & bit()) != 0)
    dismiss_meeting(own);
  if (is_stalled())
    note_ready(ticket());
  own.idle_since.store(0, relaxed);
}

bool QueueSlot::has_company() const { return (queue().members.load(relaxed) & ~bit()) != 0; }

Mask QueueSlot::others_ready() const {
  // A full queue may have left threads out, for which the thread's own bit stands.
  const bool is_full = ~queue().members.load(relaxed) == 0;
  return (ready_in(queue()) & ~bit()) | (is_full ? bit() : 0);
}

Mask QueueSlot::others_ready(State first, State last) const {
  Mask found = 0;
  for (Mask rest = ready_in(queue()) & ~bit(); rest != 0; rest &= rest - 1) {
    const unsigned slot = std::countr_zero(rest);
    if (const State state = state_in(queue().slots[slot]); state >= first && state <= last)
      found |= Mask{1} << slot;
  }
  return found;
}

void QueueSlot::review_members(Nanoseconds time) {
  RunQueue &own = queue();
  if (time < own.next_review.load(relaxed))
    return;
  own.next_review.store(time + review_time, relaxed);
  const Mask awake = others_ready(Awake, Awake);
  own.members &= ~(own.suspects.exchange(awake) & awake);
}

void QueueSlot::begin_doze(State state) {
  std::uint32_t awake = slot_word(thread_, Awake);
  word().compare_exchange_strong(awake, slot_word(thread_, state));
}

void QueueSlot::end_doze() {
  // A slot never passes to another thread in the middle of a move.
  for (std::uint32_t seen = word(); thread_in(seen) == thread_ && state_in(seen) != Awake;
       seen = word()) {
    const std::uint32_t next =
        slot_word(thread_, state_in(seen) < BeingMoved ? Awake : AwaitsMover);
    if (word().compare_exchange_strong(seen, next) && state_in(next) == AwaitsMover)
      futex_wait(word(), next, std::nullopt);
  }
}

void QueueSlot::find_backlog() {
  // Each look costs the other CPU a cache miss. Near numbers mostly share a cache.
  constexpr int most_looks = 8;
  static const cpu_set_t cpus = initial_cpus();
  static const int looks = std::min(CPU_COUNT(&cpus) - 1, most_looks);
  backlog_ = 0;
  looks_ = 0;
  for (int distance = 1, seen = 0; seen < looks && distance < CPU_SETSIZE; ++distance) {
    const unsigned cpu = cpu_ ^ distance;
    if (!CPU_ISSET(cpu, &cpus))
      continue;
    ++seen;
    if (const Mask ready = ready_in(run_queues->of_cpu[cpu]);
        std::popcount(ready) > std::popcount(backlog_)) {
      busy_cpu_ = cpu;
      backlog_ = ready;
    }
  }
}

bool QueueSlot::fetch_ready_thread(bool is_first_look, State deepest) {
  // Summed over the threads that queue, so a long queue is a clear sign sooner.
  constexpr int looks_before_move = 3;
  backlog_ &= is_first_look || busy_cpu_ == cpu_ ? 0 : ready_in(run_queues->of_cpu[busy_cpu_]);
  // One of them has the CPU, or is about to get it.
  if (const int queued = std::popcount(backlog_) - 1; queued > 0) {
    if (queued * ++looks_ < looks_before_move)
      return false;
    if (take_from_backlog(deepest))
      return true;
  }
  find_backlog();
  return false;
}

bool QueueSlot::fetch_if_outnumbered() {
  find_backlog();
  return std::popcount(backlog_) > std::popcount(queue().members.load(relaxed)) + 1 &&
         take_from_backlog(Yielding);
}

bool QueueSlot::take_from_backlog(State deepest) {
  for (Mask rest = backlog_; rest != 0; rest &= rest - 1)
    if (take(run_queues->of_cpu[busy_cpu_], std::countr_zero(rest), deepest))
      return true;
  return false;
}

bool QueueSlot::take(RunQueue &from, unsigned slot, State deepest) {
  FutexWord &taken = from.slots[slot];
  std::uint32_t seen = taken;
  const std::uint32_t thread = thread_in(seen);
  if (state_in(seen) < deepest || state_in(seen) >= BeingMoved ||
      !taken.compare_exchange_strong(seen, slot_word(thread, BeingMoved)))
    return false;
  const bool is_moved = move_thread(static_cast<pid_t>(thread), cpu_);
  if (is_moved)
    from.members &= ~(Mask{1} << slot);
  // A thread that may not come here is not asked again before its next doze.
  if (state_in(taken.exchange(slot_word(thread, Unmovable))) == AwaitsMover)
    futex_wake_all(taken);
  return is_moved;
}

} // namespace weft::shm
