// A rank's wait: it drives the rank's messages and runs its tasks, inside the one wait loop.
#pragma once

#include "p2p/progress.h"
#include "progress/wait_loop.h"

#include <span>

namespace weft {

class Operation;

// The MPI function that the thread is in.
inline WEFT_THREAD_LOCAL const char *current_call = nullptr;
// Where the program called it.
inline WEFT_THREAD_LOCAL const void *current_caller = nullptr;
// The handle of the communicator or window that it is about, or 0.
inline WEFT_THREAD_LOCAL int current_scope = 0;
// Set whenever the thread does anything but wait in vain. The search for deadlocks clears it.
inline WEFT_THREAD_LOCAL bool has_moved_on = false;

// What a wait is for, as the report of a hang shows it. All is optional.
struct Awaited {
  const Request *request = nullptr;
  const Request *example = nullptr; // one of several that are awaited
  // If the wait ends with this flag alone, its task need not be resumed to look.
  const std::atomic<bool> *done = nullptr;
  const Operation *operation = nullptr;
  const Envelope *probe = nullptr;
  bool rings_no_bell = false;
  // The MPI library may end it at any time, so it is never part of a deadlock.
  bool depends_on_library = false;
  // Whoever makes the condition true wakes only those that have set their bit in this word.
  std::atomic<std::uint64_t> *sleepers = nullptr;
  std::uint64_t sleeper_bit = 0;
  shm::Meeting meeting = shm::no_meeting; // that ends the wait, and rings only for those sleepers
};

class TaskRunner {
public:
  // Gives the ready tasks of the calling thread's rank a turn; true if one ran. See Awaited::done.
  virtual bool run_tasks(const std::atomic<bool> *done) const = 0;

protected:
  ~TaskRunner() = default;
};

class WaitObserver {
public:
  // About every 100 ms of a long wait.
  virtual void still_waiting(Endpoint &endpoint, const char *call, const Awaited &awaited,
                             Nanoseconds waited) const = 0;

protected:
  ~WaitObserver() = default;
};

// Before the first wait that they are to serve.
void register_task_runner(const TaskRunner &runner);
void register_wait_observer(const WaitObserver &observer);

// How a thread of the rank may sleep, once it has armed the doorbell.
Sleep prepare_sleep(Endpoint &endpoint);

// Call turn() until the condition holds, and never under a lock. Whoever makes the condition true
// from another thread then calls endpoint.wake().
class Waiter final : public WaitLoop {
public:
  WEFT_INLINE explicit Waiter(Endpoint &endpoint, const Awaited &awaited = {})
      : endpoint_(endpoint), awaited_(awaited) {}
  Waiter(const Waiter &) = delete;
  Waiter &operator=(const Waiter &) = delete;

  WEFT_INLINE void turn() {
    const CallPause pause;
    was_idle_ = !progress(endpoint_, awaited_.request, was_idle_ ? Intake::One : Intake::All);
    if (was_idle_)
      return idle(endpoint_.messenger.is_shared());
    has_moved_on = true;
    note_work();
  }

private:
  bool run_tasks() override;
  bool look_elsewhere() override { return progress_elsewhere(); }
  Doorbell &doorbell() override { return endpoint_.inbox.doorbell(); }
  std::uint32_t arm_doorbell() override;
  Sleep prepare_sleep() override;
  bool needs_ring() override;
  shm::Meeting meeting() const override { return awaited_.meeting; }
  void set_dozing(bool is_dozing) override;
  void still_waiting(Nanoseconds waited) override;

  Endpoint &endpoint_;
  Awaited awaited_;
  bool was_idle_ = false;
  const char *call_ = current_call;
};

template <class Condition>
WEFT_INLINE void wait_until(Endpoint &endpoint, Condition holds, const Awaited &awaited = {}) {
  if (holds())
    return;
  Waiter waiter(endpoint, awaited);
  do
    waiter.turn();
  while (!holds());
}

// Does not throw the request's error.
WEFT_INLINE void wait(const Request &request) {
  wait_until(*request.owner, [&] { return request.is_complete(); },
             {.request = &request, .done = &request.done});
}

// For calls like MPI_Test that found nothing: a loop of them must give way as a wait does.
void note_fruitless_test(Endpoint &endpoint, bool rings_no_bell = false);

} // namespace weft
