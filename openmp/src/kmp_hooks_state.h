// What the hooks add to libomp's threads, teams and tasks. kmp.h includes this
// file before it defines them. libomp zeroes threads and teams, but not tasks.

#ifndef KMP_HOOKS_STATE_H
#define KMP_HOOKS_STATE_H

#include "kmp_hooks.h"
#include "kmp_lending.h"

#include <atomic>

struct kmp_task;
struct kmp_taskdata;
struct kmp_crew_member;
struct kmp_reduction;
struct kmp_hooks_sleeper;
struct kmp_task_fiber;

// How the teams that a seat's tasks open are sized. All zero without lending.
struct kmp_team_sizing {
  int usual;          // the default size without lending
  int most;           // nthreads-var, as lending has set it
  bool raised_levels; // without lending, the teams would be serialized
  bool is_chosen;     // the program has called omp_set_num_threads
};

// The place of one thread in one parallel region. The thread owns its seats,
// one for each level of nesting, and uses them again in later regions.
struct kmp_seat {
  // Set when the region begins. Read by any thread that runs a task from here.
  void *context; // the library may replace it, atomically
  void *inherited;
  void **team_state;
  kmp_taskdata *implicit_task;
  int team_size;
  int thread_num;
  // The team, or one around it, was claimed. Only then can a task be parked.
  bool switches_tasks;
  bool defers_tasks; // the team is serialized, yet has queued a task
  kmp_team_sizing sizing;

  // Written by any thread that creates or frees a task from here.
  // Children of the implicit task that have not been freed. libomp frees a task
  // only after all its descendants.
  alignas(64) std::atomic<int> live_tasks;
  // Some task is outside that count, as it was made without a context.
  std::atomic<bool> has_uncounted_tasks;

  // The owner's alone.
  alignas(64) kmp_seat *outer, *inner;
  kmp_seat *opener;        // the seat of the task that opened the region
  void *serial_team_state; // nested serialized regions share a team struct
  int pins; // reasons, such as locks, not to switch from the running code
  // One of them holds even between a borrowed task and the thread's own code.
  bool keeps_thread;
  bool joining;
  bool frees_dependences;
  bool frees_serial_team;
  kmp_task_fiber *running; // null on the stack that entered the region
  kmp_task_fiber *first_parked, *last_parked;
  int parked;
  // Tasks that use their thread's reduction copies, below the running fiber.
  int reducing_resumers;
  kmp_lending_team_t opened;    // its size is 0 unless it got team_start
  int borrowed;                 // of the fibers that run or are parked
  uint64_t next_foreign_search; // on the clock of KMP_NOW
};

// Only the thread itself uses this, until it is reaped.
struct kmp_hooks_thread {
  void *context;       // as last told to the library
  int parked;          // over all its seats
  unsigned other_work; // counts tasks started and turns given to its crew
  bool claims_next_team;
  bool polling;
  bool uses_fibers;
  kmp_seat *own_seat;  // in its innermost region
  kmp_seat *task_seat; // of the task it runs
  kmp_seat *outermost_seat;
  kmp_hooks_sleeper *sleeper;
  kmp_task_fiber *idle_fibers;
  int idle_fiber_count;
  kmp_task *new_detachable; // until it is queued or starts

  kmp_crew_member *member; // whoever dismisses the thread reads it too
  bool has_worked;         // since it was last suspended
  bool was_guest;          // and has been in no team since
  unsigned spins;
};

// Written only when a value changes, so that workers keep the line in cache.
struct kmp_hooks_team {
  void *state;
  void *inherited;
  bool claimed;
  bool switches_tasks;
  uint16_t first_guest; // or 0
  uint16_t most;        // of the opener's kmp_team_sizing
};

struct kmp_hooks_task {
  kmp_seat *seat;
  bool counted;            // in seat->live_tasks
  bool uses_thread_copies; // of a reduction that GCC compiled
  bool is_undeferred;      // set only for a detachable task with dependences
};

#endif
