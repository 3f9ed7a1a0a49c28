#include "kmp_taskloop.h"

#include <algorithm>
#include <ctime>

bool __kmp_sizes_taskloops;

namespace {

// Times are integers, since the program can see a floating-point exception.
constexpr uint64_t picoseconds_for_each_task = 10'000'000;
constexpr int most_tasks_for_each_member = 10;
// A loop that is long only every so often must keep its tasks.
constexpr uint32_t loops_to_forget = 32;
constexpr int index_bits = 5;

// Loops that fall on one entry forget each other.
struct history {
  uint32_t code;
  uint32_t picoseconds_for_each_trip; // the longest, as it fades
};

// The one that the thread has begun last, until its taskgroup ends.
struct open_loop {
  const kmp_taskgroup_t *group;
  history *entry;
  uint32_t code, earlier;
  uint64_t trips, began;
};

__thread history histories[1 << index_bits];
__thread open_loop timed;

uint64_t nanoseconds() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * uint64_t{1'000'000'000} + time.tv_nsec;
}

} // namespace

kmp_uint64 __kmp_taskloop_tasks(const kmp_info_t *thread,
                                const kmp_task_t *pattern, kmp_uint64 trips) {
  const int members = thread->th.th_team_nproc;
  const int most = most_tasks_for_each_member * members;
  // These trips could all be under way at once, and so may wait for each other.
  if (trips <= static_cast<kmp_uint64>(
                   __kmp_hooks_switches_tasks(thread) ? most : members))
    return most;

  const auto code =
      static_cast<uint32_t>(reinterpret_cast<uintptr_t>(pattern->routine));
  // Fibonacci hashing.
  history &entry = histories[code * 0x9e3779b9U >> (32 - index_bits)];
  const bool is_known = entry.code == code;
  timed = {
      thread->th.th_current_task->td_taskgroup,       &entry, code,
      is_known ? entry.picoseconds_for_each_trip : 0, trips,  nanoseconds()};
  // It stays unknown if it is not timed to its end, as with another inside it.
  entry.code = 0;

  const uint64_t expected =
      timed.earlier * std::min<uint64_t>(trips, UINT32_MAX);
  // A power of two divides among most numbers of cores.
  int tasks = is_known ? 1 : most;
  while (tasks < most && tasks * picoseconds_for_each_task < expected)
    tasks *= 2;
  return std::min(tasks, most);
}

void __kmp_taskloop_end(const kmp_taskgroup_t *group) {
  if (group != timed.group)
    return;
  timed.group = nullptr;
  const uint64_t each = 1000 * (nanoseconds() - timed.began) / timed.trips;
  *timed.entry = {
      timed.code,
      static_cast<uint32_t>(std::clamp<uint64_t>(
          each, timed.earlier - timed.earlier / loops_to_forget, UINT32_MAX))};
}
