// What the layers above register with the progress layer.
#pragma once

#include "shm/node.h"

#include <atomic>

namespace weft {

// Something that may need driving while no thread attends to it. It is never destroyed.
class ProgressSource {
public:
  // The progress thread gives the source one turn. True if something happened.
  virtual bool poll_unattended() = 0;
  // While it is awake, that thread asks every few milliseconds whether the source needs it.
  virtual void watch() = 0;
  // That thread calls this before it sleeps. It arms what will wake it for this source, and returns
  // how soon it must look again by the clock.
  virtual shm::Pace needs_timer() = 0;

  // Whether it has work that no other thread will do.
  virtual bool depends_on_progress_thread() const { return false; }

  // Any thread may call this, once the object is fully constructed.
  void register_source() {
    older_ = newest_.load();
    while (!newest_.compare_exchange_weak(older_, this)) {
    }
  }

  // Whether `ask(source)` is true for any. All are asked.
  template <class Ask> static bool any(Ask ask) {
    bool found = false;
    for (ProgressSource *source = newest_.load(); source != nullptr; source = source->older_)
      found |= ask(*source);
    return found;
  }

protected:
  ~ProgressSource() = default;

private:
  static inline constinit std::atomic<ProgressSource *> newest_ = nullptr;

  ProgressSource *older_ = nullptr;
};

} // namespace weft
