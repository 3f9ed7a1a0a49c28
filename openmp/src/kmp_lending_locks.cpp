// Waits for OpenMP locks on a thread that has a borrowed task.
//
// Without lending, that task and the thread's own code would be on two threads,
// and either could wait for a lock that the other holds or is needed to free.
// So neither may join a lock's queue, which it could not leave. It tries the
// lock again and again, and lets the other run in between.

#include "kmp_hooks_internal.h"

#include <utility>

namespace {

using lock_function = int (*)(kmp_user_lock_p, kmp_int32);

// libomp calls these through tables, with an entry for each kind of lock.
lock_function *plain_set, *plain_test;
lock_function watched_set[KMP_NUM_I_LOCKS], watched_test[KMP_NUM_I_LOCKS];

constexpr bool is_nestable(int kind) { return kind >= locktag_nested_tas; }

template <int kind> int test_lock(kmp_user_lock_p lock, kmp_int32 gtid) {
  int depth = plain_test[kind](lock, gtid);
  kmp_seat *seat = __kmp_threads[gtid]->th.th_hooks.own_seat;
  // Such a lock would let the thread's other code in.
  if (is_nestable(kind) && depth && seat)
    seat->keeps_thread = true;
  return depth;
}

template <int kind> int set_lock(kmp_user_lock_p lock, kmp_int32 gtid) {
  kmp_info_t *thread = __kmp_threads[gtid];
  const kmp_seat *seat = thread->th.th_hooks.own_seat;
  if (!seat || seat->borrowed == 0)
    return plain_set[kind](lock, gtid);
  int depth;
  for (kmp_hooks_waiter waiter; !(depth = test_lock<kind>(lock, gtid));) {
    waiter.retry_lock_turn();
    KMP_YIELD(TRUE);
  }
  return depth == 1 ? KMP_LOCK_ACQUIRED_FIRST : KMP_LOCK_ACQUIRED_NEXT;
}

template <int... kind> void fill_tables(std::integer_sequence<int, kind...>) {
  ((watched_set[kind] = set_lock<kind>), ...);
  ((watched_test[kind] = test_lock<kind>), ...);
}

} // namespace

void __kmp_lending_watch_locks() {
  // A hard pause puts libomp's own tables back.
  if (__atomic_load_n(&__kmp_indirect_set, __ATOMIC_ACQUIRE) == watched_set)
    return;
  __kmp_acquire_bootstrap_lock(&__kmp_forkjoin_lock);
  if (__kmp_indirect_set != watched_set) {
    plain_set = __kmp_indirect_set;
    plain_test = __kmp_indirect_test;
    fill_tables(std::make_integer_sequence<int, KMP_NUM_I_LOCKS>());
    __atomic_store_n(&__kmp_indirect_test, &watched_test[0], __ATOMIC_RELEASE);
    __atomic_store_n(&__kmp_indirect_set, &watched_set[0], __ATOMIC_RELEASE);
  }
  __kmp_release_bootstrap_lock(&__kmp_forkjoin_lock);
}
