// Threads carry their rank in their name, for debuggers, profilers and top.
#pragma once

#include "base/compiler.h"

namespace weft {

inline WEFT_THREAD_LOCAL int rank_in_thread_name = -1;

WEFT_COLD void rename_thread(int rank);

WEFT_INLINE void name_thread(int rank) {
  if (rank != rank_in_thread_name) [[unlikely]]
    rename_thread(rank);
}

// At the end of a job. If weftrun was asked for threads and none became a rank, says so.
void report_missing_thread_ranks();

} // namespace weft
