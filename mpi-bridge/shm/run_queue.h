// Where ranks outnumber CPUs, a record for each CPU of the threads that take turns on it, and of
// which ones can go on. The kernel cannot tell, since a waiter that yields looks as busy as any.
//
// The kernel moves threads as it likes, so the record is only a hint, and no wake-up depends on it.
// One thing is exact: a thread is moved only while it dozes, and has its own affinity back before
// it goes on.
#pragma once

#include "base/backoff.h"
#include "shm/futex.h"

#include <array>
#include <sched.h>

namespace weft::shm {

// Names a slot of a run queue, and is never 0.
using Ticket = std::uint32_t;

// A round of a collective, which ends for all of its waiters at once.
struct alignas(8) Meeting {
  std::uint32_t place = 0;
  std::uint32_t round = 0;

  bool operator==(const Meeting &) const = default;
};
inline constexpr Meeting no_meeting;

// Starts as zeroes. Each mask has a bit for each slot.
struct alignas(2 * cache_line) RunQueue {
  using Mask = std::uint64_t;
  static constexpr unsigned slot_count = 64;

  std::atomic<Mask> members;
  std::atomic<Mask> stalled;    // cannot go on until their doorbells ring
  std::atomic<Mask> at_meeting; // or until `meeting` ends
  std::atomic<Meeting> meeting;
  std::atomic<Mask> suspects; // see review_members()
  // The members' wait loops share these.
  alignas(cache_line) std::atomic<Nanoseconds> idle_since; // 0 after a member has gone on
  std::atomic<Nanoseconds> last_doze;
  std::atomic<Nanoseconds> no_holds_until;
  std::atomic<Nanoseconds> next_review;
  YieldPause yield_pause;
  alignas(2 * cache_line) std::array<FutexWord, slot_count> slots; // a thread's id and state
};

struct RunQueues {
  struct alignas(cache_line) LastMeeting : std::atomic<Meeting> {};

  std::array<LastMeeting, 16> ended; // by place
  std::array<RunQueue, CPU_SETSIZE> of_cpu;
};

// The node's, or null if its processes do not know each other's threads by the same numbers.
inline constinit RunQueues *run_queues = nullptr;

// Any thread of the node may call these two.
void note_ready(Ticket ticket);
void note_end_of(Meeting meeting);

// One thread's slot in a run queue. Only that thread may call anything.
class QueueSlot {
public:
  // A thread that is Awake runs, or has lost its CPU outside a wait. The next three doze.
  enum State : std::uint8_t { Awake, Unmovable, Asleep, Yielding, BeingMoved, AwaitsMover };

  // Makes the thread a member of the queue of the CPU that it runs on. False if there is no room,
  // and then nothing else may be called.
  bool join();
  RunQueue &queue() const { return run_queues->of_cpu[cpu_]; }
  Ticket ticket() const { return 1 + cpu_ * RunQueue::slot_count + slot_; }

  // Until note_ready(), the end of the meeting or go_on(), the thread counts as unable to go on.
  void stall(Meeting meeting);
  bool is_stalled() const;
  void go_on();

  bool has_company() const;
  RunQueue::Mask others_ready() const;
  RunQueue::Mask others_ready(State first, State last) const;
  // Drops the members that have been Awake since the last review without ever joining again, as
  // those are that have ended, or block elsewhere.
  void review_members(Nanoseconds time);

  // Between these two, another thread may move this one to its own CPU.
  void begin_doze(State state);
  void end_doze();

  // Is called at intervals while the CPU has nothing to do. Moves a thread here that has been ready
  // on another CPU for several looks, and still queues there. `deepest` is Asleep or Yielding.
  bool fetch_ready_thread(bool is_first_look, State deepest);
  // Moves one here at once, if another CPU has more that are ready than this one has in all.
  bool fetch_if_outnumbered();

private:
  RunQueue::Mask bit() const { return RunQueue::Mask{1} << slot_; }
  FutexWord &word() const { return queue().slots[slot_]; }
  bool is_member() const;
  void find_backlog();
  bool take_from_backlog(State deepest);
  bool take(RunQueue &from, unsigned slot, State deepest);

  std::uint32_t thread_ = 0;
  unsigned cpu_ = 0;
  unsigned slot_ = 0;
  // These threads of that CPU have been ready at each of so many looks.
  RunQueue::Mask backlog_ = 0;
  unsigned busy_cpu_ = 0;
  int looks_ = 0;
};

} // namespace weft::shm
