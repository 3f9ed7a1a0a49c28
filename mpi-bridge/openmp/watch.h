// Decides when the members of a team that starve get helpers on their rank's own core.
//
// Mostly the member that has the core just computes, and there is no hurry. But it may be waiting
// for the others, outside OpenMP and MPI. Once it has been seen to, helpers come at once for a
// while, so the members go on as ordinary threads. If it spins, the watcher also wakes on that core
// again and again. The kernel then gives the core to the next thread, long before a time slice
// ends.
//
// For the helper that attends the rank's desk, except where it says otherwise.
#pragma once

#include "openmp/sampler.h"

namespace weft {

class Watch {
public:
  // For the rank's thread. `is_crowded` says that there are more ranks than cores.
  void set_up(bool is_crowded);

  // Returns whether a helper should go to work. `is_shared` says that one works on that core.
  bool look(Nanoseconds time, bool starves, bool is_shared);
  Nanoseconds next_look() const { return next_look_; }

  // These two are for any thread.
  bool cuts_slices() const { return cuts_slices_.load(std::memory_order_relaxed); }
  // Only a member that is alone on the core can be studied.
  bool wants_core_alone(Nanoseconds time) const {
    return time >= next_study_.load(std::memory_order_relaxed);
  }

private:
  void follow_study(Nanoseconds time, bool starves);
  void hurry(Nanoseconds time);
  Nanoseconds interval(Nanoseconds time) const;

  Sampler sampler_;
  std::atomic<bool> is_crowded_ = false;
  std::optional<Nanoseconds> study_; // ends at this CPU time
  std::atomic<Nanoseconds> next_study_ = 0;
  std::atomic<bool> cuts_slices_ = false;
  Nanoseconds next_look_ = 0, starved_at_ = 0, hurry_until_ = 0, spins_until_ = 0;
};

} // namespace weft
