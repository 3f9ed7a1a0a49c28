// The operating system as the bridge sees it on the simulated node. The linker leads the bridge's
// calls here. Nothing may block in the kernel, since all cores share one kernel thread.

#include "caches.h"
#include "cores.h"

#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <linux/futex.h>
#include <malloc.h>
#include <map>
#include <memory>
#include <pthread.h>
#include <sched.h>
#include <string>
#include <sys/syscall.h>

using namespace simulation;

namespace {

// In nanoseconds.
constexpr double clock_reading = 20;
constexpr double system_call = 250;
constexpr double waking_call = 1000;
constexpr double shortest_sleep = 4000;

// Before the bridge's own constructors.
[[gnu::constructor(101)]] void describe_node() {
  const std::string shape = "package:" + std::to_string(core_count / cores_in_socket) +
                            " l3:" + std::to_string(cores_in_socket / cores_in_die) +
                            " core:" + std::to_string(cores_in_die) + " pu:1";
  setenv("HWLOC_SYNTHETIC", shape.c_str(), 1);
  // As glibc would on such a node. Threads that shared an arena would share lines.
  mallopt(M_ARENA_MAX, 8 * core_count);
}

double nanoseconds_of(const timespec &time) {
  return 1e9 * static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec);
}

void stay_away(double nanoseconds) {
  fence();
  wait_until(now().nanoseconds + nanoseconds);
}

// A wake-up always follows a change of the word.
void await_change(const int *word, int value, const timespec *limit) {
  const double start = now().nanoseconds;
  while (*word == value && (limit == nullptr || now().nanoseconds < start + nanoseconds_of(*limit)))
    stay_away(shortest_sleep);
}

std::map<const pthread_mutex_t *, int> sleepers_of;

struct HeldThread {
  void *(*routine)(void *);
  void *argument;
};

void *run_held_thread(void *given) {
  const std::unique_ptr<HeldThread> thread(static_cast<HeldThread *>(given));
  await_end_of_run();
  return thread->routine(thread->argument);
}

void hold_machine(int change) {
  if (running != nullptr)
    running->holds_machine += change;
}

} // namespace

#define WRAP(result, name, ...)                                                                    \
  extern "C" result __real_##name(__VA_ARGS__);                                                    \
  extern "C" result __wrap_##name(__VA_ARGS__)

WRAP(int, sched_getaffinity, pid_t /*process*/, std::size_t size, cpu_set_t *cpus) {
  CPU_ZERO_S(size, cpus);
  for (int core = 0; core < core_count; ++core)
    CPU_SET_S(core, size, cpus);
  return 0;
}

WRAP(int, clock_gettime, clockid_t clock, timespec *time) {
  if (running == nullptr)
    return __real_clock_gettime(clock, time);
  spend(clock_reading);
  const auto nanoseconds = static_cast<long>(now().nanoseconds);
  *time = {1 + nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  return 0;
}

WRAP(int, sched_yield) {
  if (running == nullptr)
    return __real_sched_yield();
  stay_away(system_call);
  return 0;
}

WRAP(int, nanosleep, const timespec *time, timespec *left) {
  if (running == nullptr)
    return __real_nanosleep(time, left);
  stay_away(std::max(nanoseconds_of(*time), shortest_sleep));
  return 0;
}

WRAP(long, syscall, long number, long a, long b, long c, long d, long e, long f) {
  if (running != nullptr)
    stay_away(system_call);
  if (running == nullptr || number != SYS_futex)
    return __real_syscall(number, a, b, c, d, e, f);
  if ((b & FUTEX_CMD_MASK) == FUTEX_WAIT)
    await_change(reinterpret_cast<int *>(a), static_cast<int>(c), reinterpret_cast<timespec *>(d));
  return 0;
}

// The progress thread is not simulated, and must not act on the ranks while they are.
WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes,
     void *(*routine)(void *), void *argument) {
  return __real_pthread_create(thread, attributes, run_held_thread,
                               new HeldThread{routine, argument});
}

WRAP(int, pthread_mutex_trylock, pthread_mutex_t *mutex) {
  if (running != nullptr)
    read_modify_write(mutex, __builtin_return_address(0));
  return __real_pthread_mutex_trylock(mutex);
}

WRAP(int, pthread_mutex_lock, pthread_mutex_t *mutex) {
  if (running == nullptr)
    return __real_pthread_mutex_lock(mutex);
  // The kernel wakes one sleeper for each unlock, so the others leave the line alone meanwhile.
  for (;;) {
    read_modify_write(mutex, __builtin_return_address(0));
    if (const int result = __real_pthread_mutex_trylock(mutex); result != EBUSY)
      return result;
    int &sleepers = sleepers_of[mutex];
    ++sleepers;
    do
      stay_away(shortest_sleep);
    while (mutex->__data.__lock != 0);
    --sleepers;
  }
}

WRAP(int, pthread_mutex_unlock, pthread_mutex_t *mutex) {
  if (running == nullptr)
    return __real_pthread_mutex_unlock(mutex);
  read_modify_write(mutex, __builtin_return_address(0));
  const int result = __real_pthread_mutex_unlock(mutex);
  if (sleepers_of[mutex] != 0)
    stay_away(waking_call);
  return result;
}

// A second core would block in the C library while the first is initializing something.
WRAP(int, pthread_once, pthread_once_t *once, void (*routine)()) {
  hold_machine(+1);
  const int result = __real_pthread_once(once, routine);
  hold_machine(-1);
  return result;
}

WRAP(int, __cxa_guard_acquire, void *guard) {
  const int is_first = __real___cxa_guard_acquire(guard);
  hold_machine(is_first);
  return is_first;
}

WRAP(void, __cxa_guard_release, void *guard) {
  __real___cxa_guard_release(guard);
  hold_machine(-1);
}
