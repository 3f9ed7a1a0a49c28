// A stack of its own for a function, and the switch to and from it.

#ifndef KMP_FIBER_H
#define KMP_FIBER_H

#include "kmp_processor.h"

#pragma GCC visibility push(hidden)

// Only the thread that first resumed a fiber may resume it again, until it is
// restarted. Fibers nest: one may resume another, which then suspends to it.
class kmp_fiber {
public:
  using body_t = void (*)(void *argument);

  // Maps the stack. Returns false if that fails.
  bool create(size_t size);
  // Drops what is on the stack. The next resume calls `body`, which must never
  // return.
  void restart(body_t body, void *argument);
  // Not on the fiber itself.
  void destroy();

  // Runs the fiber until it suspends.
  void resume();
  // On the fiber: returns from resume.
  void suspend();

private:
  // As the Itanium C++ ABI keeps them for each thread.
  struct exceptions_t {
    void *caught;
    unsigned uncaught;
  };

  static void start(void *self);
  void swap_exceptions();

  kmp_registers own, resumer;
  kmp_stack stack;
  body_t body;
  void *argument;
  exceptions_t exceptions;

  // For the sanitizers.
  const void *resumer_stack;
  size_t resumer_stack_size;
  void *tsan_fiber, *tsan_resumer;
};

#pragma GCC visibility pop

#endif
