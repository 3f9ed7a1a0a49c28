// A rank's side: this library is loaded once for each rank. It runs before the C library's own
// constructor, and in programs that never become ranks, so it does without the C++ library.

#pragma once

#include "loader/interface.h"
#include "loader/linkage.h"

// A program may load both builds of this library. These then all mean the first one's.
extern "C" {
[[gnu::visibility("default"),
  gnu::tls_model(
      "initial-exec")]] extern constinit thread_local weft::ranks::ThreadBlock weft_thread_block;
[[gnu::visibility("default")]] void weft_prepare(char **arguments, char **environment);
}

namespace weft::ranks {

extern Program program;
extern Seat seat;
// Null while the program is an ordinary process: until the ranks start, and in a forked child.
extern Host *host;

inline ThreadHeader &this_thread() { return weft_thread_block.header; }

// Loads the host, which loads the other ranks, unless that has happened.
void start_ranks();

// Returns the host, ready to be called by this thread.
Host &attached_host();

// A child of vfork shares its parent's memory, and must change none of it.
bool is_in_job_process();

} // namespace weft::ranks
