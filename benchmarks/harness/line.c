#include "harness.h"

void hand_line_over(Line *shared, uint64_t round, bool leads, long trips) {
  for (long i = 0; i < trips; i++, round += 2) {
    uint64_t mine = round + !leads;
    /* The line holds nothing but the count, so no ordering is needed. */
    while (atomic_load_explicit(&shared->round, memory_order_relaxed) != mine) {
    }
    atomic_store_explicit(&shared->round, mine + 1, memory_order_relaxed);
  }
}
