// How a thread gives way while it waits: every time and count that waits use, and the short waits.
// Those that may last are in progress/wait_loop.h.
#pragma once

#include "base/clock.h"
#include "base/compiler.h"

#include <atomic>

namespace weft {

// Turns of a spin before a thread yields. A yield finds out whether others want the core, and an
// answer waits for it, so on a free core it is rare.
inline constexpr unsigned shortest_spin = 4;
inline constexpr unsigned longest_spin = 2048;
// A yield costs half of a sleep and its wake-up. So on a shared core a waiter lets the others run
// this often, which is enough if they all are at the same step, and then sleeps.
inline constexpr unsigned yields_before_sleep = 3;
// A waiter keeps a core that nobody asks for at least this long, since waking the core again takes
// a good part of that time.
inline constexpr Nanoseconds wake_time = 50 * microsecond;
// While no rank of a CPU can go on, the one that has it keeps it for this long. Then none does for
// twice as long, in case a thread that is no rank needs the CPU.
inline constexpr Nanoseconds longest_hold = 100 * microsecond;
// Moving a thread to another CPU takes about this long, so it is for those that queue longer.
inline constexpr Nanoseconds move_time = 4 * microsecond;
// A loop that comes back to a test within this time does nothing else.
inline constexpr Nanoseconds polling_gap = 2 * microsecond;
// A yield that lasts this long has handed a whole time slice to a thread that computes.
inline constexpr Nanoseconds time_slice = 500 * microsecond;
// What waiters have learned about the other threads of their CPU holds for this long.
inline constexpr Nanoseconds review_time = 10 * millisecond;
// These bound a sleep that nothing will end. Longer waits take longer naps.
inline constexpr Nanoseconds shortest_nap = 100 * microsecond;
inline constexpr Nanoseconds longest_nap = 2 * millisecond;
// If a transfer stands still for this long, its other side is taken to have stopped polling.
inline constexpr Nanoseconds stalled_transfer = 20 * millisecond;
// A long wait makes itself known this often, for the report of a hang.
inline constexpr Nanoseconds report_interval = 100 * millisecond;

// The thread's present number of turns. It follows what the yields find, since a count of threads
// and cores would miss other processes and binding.
inline WEFT_THREAD_LOCAL unsigned spin_limit = longest_spin;

// Whether other threads have lately been waiting for the caller's core.
WEFT_INLINE bool core_is_crowded() { return spin_limit < longest_spin / 4; }

// Yields, and adapts spin_limit to whether another thread took the core. Returns for how long one
// did, or 0.
Nanoseconds yield_core();

// Beside a stranger that computes, a sleeper is woken far sooner than a yield returns.
struct YieldPause {
  // After a yield that has lost the core for so long. The stranger may soon be gone, which only a
  // yield can show, so the pause ends.
  void begin(Nanoseconds start, Nanoseconds away);

  std::atomic<Nanoseconds> end;
  std::atomic<int> streak;
};

// Comes before a wait that mostly ends at once, and then needs no progress. False if it has not.
template <class Condition> WEFT_INLINE bool spin_briefly(Condition holds) {
  for (unsigned turns = spin_limit / 32; !holds(); cpu_relax())
    if (turns-- == 0)
      return false;
  return true;
}

// For waits on another thread or process that needs no help, such as one that holds a lock.
class Backoff {
public:
  void pause() {
    if (++turns_ < spin_limit / 4)
      cpu_relax();
    else
      give_way();
  }

private:
  void give_way();

  unsigned turns_ = 0;
  Nanoseconds first_yield_ = 0;
};

} // namespace weft
