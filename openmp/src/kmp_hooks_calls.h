// Everything that the patches call. kmp.h includes this file at its end. Each
// inline function is one untaken branch while no library is registered.

#ifndef KMP_HOOKS_CALLS_H
#define KMP_HOOKS_CALLS_H

#include "kmp.h"
#include "kmp_stack.h"

// Null without ThreadSanitizer.
extern "C" {
[[gnu::weak]] void __tsan_release(void *);
[[gnu::weak]] void __tsan_acquire(void *);
}

#pragma GCC visibility push(hidden)

extern const kmp_hooks_t *__kmp_hooks;
extern const kmp_lending_hooks_t *__kmp_lending;
extern bool __kmp_hooks_poll_everywhere;

// For the functions below that do not test for themselves.
#define KMP_HOOK(call)                                                         \
  do {                                                                         \
    if (UNLIKELY(__kmp_hooks != nullptr))                                      \
      __kmp_hooks_##call;                                                      \
  } while (0)

// Regions: kmp_hooks_team.cpp

void __kmp_hooks_fork(kmp_info_t *primary, kmp_team_t *team);
void __kmp_hooks_primary_enter(kmp_info_t *primary, kmp_team_t *team);
void __kmp_hooks_primary_leave(kmp_info_t *primary);
void __kmp_hooks_join(kmp_info_t *primary);
void __kmp_hooks_worker_enter(kmp_info_t *worker, kmp_team_t *team);
void __kmp_hooks_worker_leave(kmp_info_t *worker);
void __kmp_hooks_serial_fork(kmp_info_t *thread);
void __kmp_hooks_serial_join(kmp_info_t *thread);
void __kmp_hooks_reap(kmp_info_t *thread);

// A serialized region inside another has no implicit task of its own, and so
// would wait for the outer one's queued tasks without being able to run them.
inline bool __kmp_hooks_needs_new_serial_team(const kmp_info_t *thread) {
  const kmp_seat *seat = thread->th.th_hooks.own_seat;
  return UNLIKELY(seat != nullptr) && seat->defers_tasks;
}

// Teams with guests: kmp_lending.cpp, kmp_crew.cpp

// Threads whose kernel threads sleep, and so need no processor.
extern std::atomic<int> __kmp_guest_count;

int __kmp_lending_size_team(const kmp_info_t *thread, int size);
// Before a team gives up its workers.
void __kmp_hooks_free_team(kmp_team_t *team);
// From now on the worker needs no other thread to run.
void __kmp_hooks_dismiss(kmp_info_t *worker);
// The thread may be spinning until another member has done something.
void __kmp_hooks_may_spin(int gtid);

// `size` is what the program's settings ask for.
inline int __kmp_hooks_size_team(const kmp_info_t *thread, int size) {
  return UNLIKELY(thread->th.th_hooks.claims_next_team)
             ? __kmp_lending_size_team(thread, size)
             : size;
}

// Null unless the thread runs its implicit task.
inline kmp_team_sizing *__kmp_hooks_own_sizing(const kmp_info_t *thread) {
  kmp_seat *seat = thread->th.th_hooks.own_seat;
  return seat && seat->implicit_task == thread->th.th_current_task
             ? &seat->sizing
             : nullptr;
}

inline void __kmp_hooks_size_chosen(const kmp_info_t *thread) {
  if (kmp_team_sizing *sizing = __kmp_hooks_own_sizing(thread))
    sizing->is_chosen = true;
}

inline void __kmp_hooks_levels_chosen(const kmp_info_t *thread) {
  if (kmp_team_sizing *sizing = __kmp_hooks_own_sizing(thread))
    sizing->raised_levels = false;
}

// Contexts

inline void *__kmp_hooks_context_of(const kmp_seat *seat) {
  // Acquires what the library built before it stored the context.
  return seat ? __atomic_load_n(&seat->context, __ATOMIC_ACQUIRE) : nullptr;
}

inline void __kmp_hooks_act_for(kmp_info_t *thread, kmp_seat *seat) {
  kmp_hooks_thread &hooks = thread->th.th_hooks;
  hooks.task_seat = seat;
  void *context = __kmp_hooks_context_of(seat);
  if (context != hooks.context) {
    hooks.context = context;
    __kmp_hooks->context_switch(context);
  }
}

// While it lives, the thread acts for the seat of a task.
class kmp_hooks_task_scope {
  kmp_info_t *thread = nullptr;
  kmp_seat *previous = nullptr;

public:
  kmp_hooks_task_scope(int gtid, const kmp_taskdata_t *task) {
    if (UNLIKELY(__kmp_hooks != nullptr)) {
      thread = __kmp_threads[gtid];
      previous = thread->th.th_hooks.task_seat;
      ++thread->th.th_hooks.other_work;
      __kmp_hooks_act_for(thread, task->td_hooks.seat);
      if (UNLIKELY(__kmp_lending != nullptr)) {
        thread->th.th_hooks.has_worked = true;
        __kmp_lending->busy();
      }
    }
  }
  ~kmp_hooks_task_scope() {
    if (UNLIKELY(thread != nullptr))
      __kmp_hooks_act_for(thread, previous);
  }
};

// The life of a task: kmp_hooks_task.cpp

void __kmp_hooks_adopt_task(kmp_info_t *thread, kmp_taskdata_t *task);

inline void __kmp_hooks_task_created(kmp_info_t *thread, kmp_taskdata_t *task) {
  const kmp_hooks_thread &hooks = thread->th.th_hooks;
  kmp_seat *seat = hooks.task_seat;
  task->td_hooks = {seat, false, false, false};
  if (!seat)
    return;
  if (UNLIKELY(hooks.context || seat->defers_tasks))
    __kmp_hooks_adopt_task(thread, task);
  else if (!KMP_ATOMIC_LD_RLX(&seat->has_uncounted_tasks))
    KMP_ATOMIC_ST_RLX(&seat->has_uncounted_tasks, true);
}

inline void __kmp_hooks_task_copied(const kmp_taskdata_t *task) {
  if (UNLIKELY(task->td_hooks.counted))
    KMP_ATOMIC_INC(&task->td_hooks.seat->live_tasks);
}

inline void __kmp_hooks_task_freed(const kmp_taskdata_t *task) {
  if (UNLIKELY(task->td_hooks.counted))
    KMP_ATOMIC_DEC(&task->td_hooks.seat->live_tasks);
}

// Such a task may block in the library, so it must not run on top of another.
inline bool __kmp_hooks_may_block(const kmp_taskdata_t *task) {
  const kmp_seat *seat = task->td_hooks.seat;
  return UNLIKELY(seat != nullptr) && seat->switches_tasks;
}

inline bool __kmp_hooks_switches_tasks(const kmp_info_t *thread) {
  const kmp_seat *seat = thread->th.th_hooks.own_seat;
  return UNLIKELY(seat != nullptr) && seat->switches_tasks;
}

// Waits for the predecessors of the thread's new detachable task, which is
// undeferred, and makes it a predecessor of later tasks.
void __kmp_hooks_await_undeferred(ident_t *location, int gtid, int count,
                                  kmp_depend_info_t *dependences);

// libomp lets a thread finish a barrier once the children of its implicit task
// are complete and it finds nothing to run. That misses a grandchild that is
// detached or parked.
inline bool __kmp_hooks_tasks_remain(const kmp_info_t *thread) {
  const kmp_seat *seat = thread->th.th_hooks.own_seat;
  return seat && (seat->parked || KMP_ATOMIC_LD_ACQ(&seat->live_tasks));
}

// Task reductions with a copy for each stack: kmp_reduction.cpp

// Both take and return what Clang's entry points do.
void *__kmp_reduction_begin(kmp_info_t *thread, int count, void *items);
// Null if `address` is no item of such a reduction.
void *__kmp_reduction_copy(kmp_info_t *thread, void *innermost, void *address);
// Of the task's innermost taskgroup, whose tasks are complete.
void __kmp_reduction_end(kmp_taskdata_t *task);

// Tasks on their own stacks: kmp_hooks_schedule.cpp

// Returns false if the caller has to run the task after all.
bool __kmp_hooks_run_on_fiber(kmp_info_t *thread, kmp_taskdata_t *task);
// Returns the task that goes on once `task` has finished.
kmp_taskdata_t *__kmp_hooks_end_of_body(kmp_info_t *thread,
                                        const kmp_taskdata_t *task,
                                        kmp_taskdata_t *starter);
void __kmp_hooks_limit_queue(kmp_info_t *thread);
void __kmp_hooks_taskyield(kmp_info_t *thread);
// Before the current task touches reduction copies that belong to its thread.
void __kmp_hooks_use_thread_copies(kmp_info_t *thread);

inline bool __kmp_hooks_run_task(kmp_info_t *thread, kmp_task_t *task) {
  kmp_taskdata_t *taskdata = KMP_TASK_TO_TASKDATA(task);
  return __kmp_hooks_may_block(taskdata) &&
         __kmp_hooks_run_on_fiber(thread, taskdata);
}

inline void __kmp_hooks_task_returned(int gtid, const kmp_taskdata_t *task,
                                      kmp_taskdata_t **next) {
  const kmp_seat *seat = __kmp_threads[gtid]->th.th_hooks.own_seat;
  // Archer orders a taskgroup's end only after its reduction.
  if (UNLIKELY(__tsan_release != nullptr) && task->td_taskgroup)
    __tsan_release(task->td_taskgroup);
  if (seat && UNLIKELY(seat->running != nullptr))
    *next = __kmp_hooks_end_of_body(__kmp_threads[gtid], task, *next);
}

inline void __kmp_hooks_task_queued(kmp_info_t *thread) {
  if (__kmp_hooks_switches_tasks(thread))
    __kmp_hooks_limit_queue(thread);
}

// A lock belongs to a thread, so its holder must stay the thread's only task.
inline void __kmp_hooks_lock_taken(int gtid) {
  if (kmp_seat *seat = __kmp_threads[gtid]->th.th_hooks.own_seat)
    ++seat->pins;
}

// The thread may be polling what the lock guards.
inline void __kmp_hooks_lock_wanted(int gtid) {
  const kmp_hooks_thread &hooks = __kmp_threads[gtid]->th.th_hooks;
  if (UNLIKELY(hooks.member != nullptr) && hooks.own_seat &&
      hooks.own_seat->pins == 0)
    __kmp_hooks_may_spin(gtid);
  __kmp_hooks_lock_taken(gtid);
}

inline void __kmp_hooks_lock_tested(int gtid, int taken) {
  if (taken)
    __kmp_hooks_lock_taken(gtid);
  else
    __kmp_hooks_may_spin(gtid);
}

inline void __kmp_hooks_lock_released(int gtid) {
  kmp_seat *seat = __kmp_threads[gtid]->th.th_hooks.own_seat;
  // It may have been taken outside this region.
  if (seat && seat->pins > 0 && --seat->pins == 0)
    seat->keeps_thread = false;
}

// Waiting: kmp_hooks_wait.cpp

inline bool __kmp_hooks_has_duties(const kmp_info_t *thread) {
  const kmp_hooks_thread &hooks = thread->th.th_hooks;
  return UNLIKELY(hooks.context || hooks.parked || hooks.member ||
                  hooks.was_guest || __kmp_hooks_poll_everywhere);
}

// Counts the turns of one wait loop.
class kmp_hooks_waiter {
  uint64_t turns = 0;
  uint64_t quiet_turns = 0;
  unsigned other_work = 0;
  const uint32_t *watched = nullptr;
  uint32_t seen = 0;
  bool has_given_way = false;
  bool was_idle = false;
  kmp_lending_turn_t give_way(kmp_info_t *thread);
  bool poll(kmp_info_t *thread, kmp_hooks_wait_t construct);
  bool do_duties(kmp_info_t *thread, kmp_hooks_wait_t construct);
  bool attend(kmp_info_t *thread, kmp_hooks_wait_t construct);
  void attend_in_spin(bool may_switch);
  void attend_in_lock_retry();

public:
  // The library wants the thread's processor for another thread.
  bool must_sleep = false;

  ~kmp_hooks_waiter() {
    if (UNLIKELY(was_idle) && __kmp_lending)
      __kmp_lending->busy();
  }
  // Before a turn, lets a crew see whether this wait has ended without running
  // it. Returns true if it has ended already.
  template <class Flag> bool watch(const kmp_info_t *thread, Flag *flag) {
    if (!UNLIKELY(thread->th.th_hooks.member != nullptr))
      return false;
    watched = static_cast<const uint32_t *>(flag->get_void_p());
    seen = __atomic_load_n(watched, __ATOMIC_ACQUIRE);
    return flag->done_check();
  }
  // Polls the library, and lets parked tasks and other members of a crew run.
  // Returns true if work was done.
  bool turn(kmp_info_t *thread, kmp_hooks_wait_t construct) {
    return __kmp_hooks_has_duties(thread) && attend(thread, construct);
  }
  // For `ordered` and the like, where the thread is not at hand.
  void loop_turn() {
    if (UNLIKELY(__kmp_hooks != nullptr))
      attend_in_spin(true);
  }
  // Only polls: a thread can stand in the queue of one lock at a time.
  void lock_turn() {
    if (UNLIKELY(__kmp_hooks != nullptr))
      attend_in_spin(false);
  }
  // For a wait that stands in no lock's queue.
  void retry_lock_turn() {
    if (UNLIKELY(__kmp_hooks != nullptr))
      attend_in_lock_retry();
  }
};

// Spans one sleep of a wait loop, which the library may bound or end.
class kmp_hooks_sleep_scope {
  kmp_hooks_sleeper *sleeper = nullptr;
  bool allowed = true;
  void begin(kmp_info_t *thread);
  void end();

public:
  explicit kmp_hooks_sleep_scope(kmp_info_t *thread) {
    if (__kmp_hooks_has_duties(thread))
      begin(thread);
  }
  ~kmp_hooks_sleep_scope() {
    if (UNLIKELY(sleeper != nullptr))
      end();
  }
  bool is_allowed() const { return allowed; }
};

// Waits once on the thread's condition variable, whose mutex the caller holds.
// Returns false, without waiting, unless a kmp_hooks_sleep_scope has begun.
bool __kmp_hooks_sleep(kmp_info_t *thread);

// The heaps of root threads: kmp_root_heap.cpp

// All zero, but for a heap that it may have inherited.
kmp_info_t *__kmp_allocate_root_thread();
void __kmp_free_reaped_thread(kmp_info_t *thread, bool is_root);

// Static upstream; the patches share them.

void __kmp_invoke_task(kmp_int32 gtid, kmp_task_t *task,
                       kmp_taskdata_t *current_task);
bool __kmp_task_is_allowed(int gtid, kmp_int32 is_constrained,
                           const kmp_taskdata_t *tasknew,
                           const kmp_taskdata_t *taskcurr);
void __kmp_enable_tasking(kmp_task_team_t *task_team, kmp_info_t *this_thr);

#pragma GCC visibility pop

#endif
