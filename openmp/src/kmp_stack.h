// The stacks of task fibers, and the guards below them and below threads'.

#ifndef KMP_STACK_H
#define KMP_STACK_H

#include <cstddef>

#pragma GCC visibility push(hidden)

// A function that is compiled without stack probes moves the stack pointer by
// its whole frame at once. So a guard stops only frames smaller than itself,
// and is made as large as the address space allows: a gibibyte on x86-64.
size_t __kmp_stack_guard_size();

struct kmp_stack {
  char *bottom;
  size_t size;
  size_t guard_size;

  // Returns false if there is no room.
  bool map(size_t least_size);
  void unmap();
};

// The stack that the calling thread has switched to, or null for its own.
extern __thread const kmp_stack *__kmp_current_stack
    __attribute__((tls_model("initial-exec")));

// From now on, an overflow of __kmp_current_stack on the calling thread prints
// its cause before the signal takes its usual course.
void __kmp_stack_report_overflows();

#pragma GCC visibility pop

#endif
