/* Ways to give each rank its own globals: what each costs a call that uses
   them, and how many ranks dlmopen can serve. The two transformations are
   written out as a compiler would make them. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <time.h>

enum { Calls = 100000000, Cells = 64 };

typedef struct {
  unsigned cells[Cells];
} Globals;

/* A private image runs the program's code unchanged. */
Globals plain;
/* Each variable made thread-local. A rank's inner team would not share it. */
_Thread_local Globals per_thread;
/* Each variable reached through the thread's rank, which a team can share. */
_Thread_local Globals *of_rank;

#define TIMED(name, globals)                                                   \
  __attribute__((noinline)) unsigned name(unsigned at) {                       \
    return (globals).cells[at % Cells]++;                                      \
  }                                                                            \
  static void time_##name(void) {                                              \
    const clock_t start = clock();                                             \
    for (unsigned at = 0; at < Calls; ++at)                                    \
      name(at);                                                                \
    printf(#name " %f\n", (clock() - start) * 1e9 / CLOCKS_PER_SEC / Calls);   \
  }

TIMED(private_image, plain)
TIMED(thread_local_variables, per_thread)
TIMED(pointer_to_rank, *of_rank)

int main(void) {
  static Globals first_rank;
  of_rank = &first_rank;
  time_private_image();
  time_thread_local_variables();
  time_pointer_to_rank();

  int instances = 1;
  while (instances < 1000 && dlmopen(LM_ID_NEWLM, "libm.so.6", RTLD_NOW))
    ++instances;
  printf("dlmopen_ranks %d\n", instances);
  return plain.cells[0] != Calls / Cells ||
         per_thread.cells[0] != Calls / Cells ||
         first_rank.cells[0] != Calls / Cells;
}
