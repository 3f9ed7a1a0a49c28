// A frame that is larger than its stack ends the program, however large it is
// and although it touches only its far end. Other stacks lie all around.
// RUN: %forkcc -fno-stack-clash-protection %s -o %t
// RUN: export OMP_STACKSIZE=64K
// RUN: %run %t task 200 | FileCheck %s --check-prefix=FITS
// RUN: for kilobytes in 400 700 1500 9000 500000; do \
// RUN:   not %run bash -c "%t task $kilobytes; exit \$?" 2>&1 | FileCheck %s; \
// RUN: done
// RUN: for kilobytes in 120 200 300; do \
// RUN:   not %run bash -c "%t thread $kilobytes; exit \$?"; \
// RUN: done
// RUN: not %run bash -c 'ulimit -v 4000000; %t task 700; exit $?' 2>&1 | FileCheck %s
// RUN: %run %t null 0 2>&1 | FileCheck %s --check-prefix=OTHER

// FITS: done
// CHECK: OMP: Error: a task has overflowed its stack.
// CHECK-NEXT: OMP: Hint: raise OMP_STACKSIZE
// OTHER-NOT: overflowed
// OTHER: the program's own handler

#include "Inputs/mock.h"

#include <signal.h>
#include <string.h>

enum { neighbours = 64 };

static void on_fault(int signal) {
  static const char text[] = "the program's own handler\n";
  _exit(signal != SIGSEGV || write(STDOUT_FILENO, text, sizeof text - 1) < 0);
}

static int touch_far_end(long kilobytes) {
  volatile char frame[kilobytes * 1024];
  frame[0] = 1;
  return frame[0];
}

static void touch_in_task(long kilobytes, volatile int *unmapped) {
#pragma omp task
  {
    receive(0);
    if (kilobytes == 0)
      *unmapped = 1; // NOLINT(clang-analyzer-core.NullDereference)
    touch_far_end(kilobytes);
    for (int i = 1; i <= neighbours; ++i)
      send(i);
  }
  for (int i = 1; i <= neighbours; ++i) {
#pragma omp task
    {
      if (i == neighbours)
        send(0);
      receive(i);
    }
  }
}

int main(int argc, char **argv) {
  EXPECT(argc == 3);
  const long kilobytes = atol(argv[2]);
  const int on_thread = strcmp(argv[1], "thread") == 0;
  if (strcmp(argv[1], "null") == 0)
    signal(SIGSEGV, on_fault);
  libomp->claim_next_team();
#pragma omp parallel num_threads(on_thread ? most_members : 1)
  if (!on_thread)
    touch_in_task(kilobytes, NULL);
  else if (omp_get_thread_num() == 1)
    touch_far_end(kilobytes);
  puts("done");
}
