// Keeps the heap of a root thread that has ended, for the next one.
//
// libomp gives each thread a heap, and each block names the thread it came
// from. Blocks outlive an application's thread: in the free lists of workers
// that ran its tasks, and wherever the program keeps memory from omp_alloc. So
// the thread's descriptor and heap must stay. __kmp_forkjoin_lock guards all.

#include "kmp.h"

#include <cstring>
#include <utility>

namespace {

kmp_info_t *retired;

void clear(void *begin, void *end) {
  memset(begin, 0, static_cast<char *>(end) - static_cast<char *>(begin));
}

kmp_info_t *take_retired() {
  return std::exchange(retired, retired->th.th_next_pool);
}

// Workers end only when libomp does, and take along their blocks in these
// heaps.
void free_retired() {
  while (retired) {
    kmp_info_t *thread = take_retired();
    __kmp_free_fast_memory(thread);
    __kmp_finalize_bget(thread);
    __kmp_free(thread);
  }
}

} // namespace

kmp_info_t *__kmp_allocate_root_thread() {
  if (!retired)
    return static_cast<kmp_info_t *>(__kmp_allocate(sizeof(kmp_info_t)));
  kmp_info_t *thread = take_retired();
  // Other threads may be returning blocks to the fields that are left out.
  kmp_base_info_t &fields = thread->th;
  clear(thread, static_cast<void *>(&fields.th_local.bget_data));
  clear(static_cast<void *>(&fields.th_local.bget_list + 1),
        fields.th_free_lists);
  clear(fields.th_free_lists + NUM_LISTS, thread + 1);
  return thread;
}

void __kmp_free_reaped_thread(kmp_info_t *thread, bool is_root) {
  if (is_root) {
    thread->th.th_next_pool = std::exchange(retired, thread);
  } else {
    __kmp_free(thread);
    free_retired();
  }
}
