// What a rank does while its thread waits inside libomp. See kmp_hooks.h for when each is called.
#pragma once

#include <kmp_hooks.h>

namespace weft {

class Member;

class OpenmpWaitObserver {
public:
  // Now and then during a wait inside libomp.
  virtual void still_waiting(Member &member, kmp_hooks_wait_t construct) const = 0;

protected:
  ~OpenmpWaitObserver() = default;
};
// Set before the first region.
inline constinit const OpenmpWaitObserver *openmp_wait_observer = nullptr;

// From now on, a rank that waits in MPI runs its ready tasks.
void run_tasks_in_waits();

int poll_in_openmp(kmp_hooks_wait_t construct, uint64_t turn);
int64_t begin_omp_sleep(void *sleeper);

} // namespace weft
