#include "openmp/watch.h"

#include <algorithm>

namespace weft {
namespace {

// A member starves for one to two of these. Each interrupts some rank, and through it those that
// wait for it, so the shorter ones are used only for a while after a member has starved.
constexpr Nanoseconds watch_interval = 30 * millisecond;
constexpr Nanoseconds close_watch_interval = 5 * millisecond;
constexpr Nanoseconds close_watch_lasts = second;
constexpr Nanoseconds study_interval = 2 * millisecond;
// A look on the team's core takes about a third of this from it.
constexpr Nanoseconds shortest_slice = 50 * microsecond;

// Of the thread's CPU time. It holds a few of the kernel's ticks.
constexpr Nanoseconds longest_study = 24 * millisecond;
constexpr Nanoseconds verdict_lasts = 300 * millisecond;

} // namespace

void Watch::set_up(bool is_crowded) {
  is_crowded_.store(is_crowded, std::memory_order_relaxed);
  sampler_.aim_at_caller();
}

bool Watch::look(Nanoseconds time, bool starves, bool is_shared) {
  if (sampler_.has_spun()) {
    hurry(time);
    spins_until_ = hurry_until_;
  } else if (study_) {
    follow_study(time, starves);
  } else if (starves && !is_shared && wants_core_alone(time)) {
    study_ = sampler_.cpu_time() + longest_study;
  }
  const bool is_needed = time < spins_until_ && (is_shared || starves);
  if (starves || is_needed)
    starved_at_ = time;
  cuts_slices_.store(is_needed, std::memory_order_relaxed);
  const bool may_spin = sampler_.knows_spin() && (is_shared || time - starved_at_ < verdict_lasts);
  sampler_.set_mode(study_     ? Sampler::Mode::Studying
                    : may_spin ? Sampler::Mode::Recognizing
                               : Sampler::Mode::Off);
  next_look_ = time + interval(time);
  return starves && !study_;
}

void Watch::follow_study(Nanoseconds time, bool starves) {
  if (!starves) {
    study_.reset();
  } else if (sampler_.is_often_in_kernel() || sampler_.is_blocked()) {
    hurry(time);
  } else if (sampler_.cpu_time() >= study_) {
    study_.reset();
    next_study_ = time + verdict_lasts;
  }
}

void Watch::hurry(Nanoseconds time) {
  study_.reset();
  next_study_ = hurry_until_ = time + verdict_lasts;
}

Nanoseconds Watch::interval(Nanoseconds time) const {
  if (study_)
    return is_crowded_ ? watch_interval : study_interval;
  if (time < hurry_until_)
    return std::clamp((time - starved_at_) / 8, shortest_slice, close_watch_interval);
  // On a crowded core, members often wait that long.
  return !is_crowded_ && time - starved_at_ < close_watch_lasts ? close_watch_interval
                                                                : watch_interval;
}

} // namespace weft
