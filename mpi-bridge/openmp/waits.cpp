#include "openmp/waits.h"

#include "openmp/hooks.h"
#include "p2p/wait.h"
#include "runtime/region.h"

namespace weft {
namespace {

constexpr int64_t unbounded = -1;
// For what rings no doorbell.
constexpr Nanoseconds short_sleep = 250 * microsecond;
constexpr Nanoseconds long_sleep = 50 * millisecond;

WEFT_THREAD_LOCAL bool has_slept = false;
WEFT_THREAD_LOCAL Nanoseconds first_look = 0; // of the present wait

bool has_waited_long() {
  if (first_look == 0)
    first_look = now();
  return now() - first_look >= report_interval;
}

bool is_idle_after_leaving(const Member &member) {
  return lingering.member == &member && !lingering.has_work &&
         !member.shared.load(std::memory_order_relaxed);
}

constexpr struct : TaskRunner, ForeignSleeper {
  bool run_tasks(const std::atomic<bool> *done) const override {
    const auto call = std::pair(current_caller, current_scope);
    const int outcome = openmp->run_tasks(done);
    std::tie(current_caller, current_scope) = call;
    has_moved_on |= outcome != 0 && outcome != KMP_HOOKS_SET_ASIDE;
    return outcome != 0;
  }
  void wake(void *sleeper) const override { openmp->wake(sleeper); }
} libomp;

// A channel without events matters only to a rank that expects something.
bool expects_messages(Member &member) {
  const ObjectSection section(member.lock, std::try_to_lock);
  return !section || member.main.requests.taken() != 0 || member.outer_member() != nullptr ||
         !member.main.inbox.is_drained() || member.main.needs_polling;
}

} // namespace

void run_tasks_in_waits() { register_task_runner(libomp); }

int poll_in_openmp(kmp_hooks_wait_t construct, uint64_t turn) {
  Member *member = current_member();
  if (member == nullptr)
    return 0;
  const bool looks_around = turn % 512 == 511 || std::exchange(has_slept, false);
  // A worker between regions waits for nothing.
  if (turn == 0) {
    has_moved_on = true;
    first_look = 0;
  } else if (looks_around && member->home.is_claimed() && has_waited_long()) [[unlikely]] {
    openmp_wait_observer->still_waiting(*member, construct);
  }
  if (is_idle_after_leaving(*member) || !settings.openmp_integration ||
      process.stage != Stage::Running)
    return 0;
  const bool worked = progress(member->main);
  has_moved_on |= worked;
  if (looks_around && lingering.member == member && !member->home.is_claimed())
    lingering.has_work = false; // the progress thread has taken over
  return worked || (looks_around && lingering.member != member && progress_elsewhere()) ? 1 : 0;
}

int64_t begin_omp_sleep(void *sleeper) {
  Member *member = current_member();
  if (member == nullptr || !member->home.is_claimed())
    return unbounded;
  has_slept = true;
  if (is_idle_after_leaving(*member) || !settings.openmp_integration)
    return settings.lend ? 8 * short_sleep : long_sleep;
  // The doorbell may stay armed after the sleep; that costs one needless wake at most.
  member->main.inbox.doorbell().arm_for(libomp, sleeper);
  if (prepare_sleep(member->main) != Sleep::UntilRung && expects_messages(*member))
    return short_sleep;
  // The doorbell remembers one sleeper, and a shared rank may have several. A lender has to
  // look for borrowers.
  return member->shared.load(std::memory_order_relaxed) || settings.lend ? 8 * short_sleep
                                                                         : long_sleep;
}

} // namespace weft
