// The process that the launcher has started, and that is to become several ranks.

#pragma once

namespace weft::ranks {

// As many as a team may have threads.
inline constexpr int max_ranks_in_process = 4096;

struct Origin {
  int ranks;
  const char *path; // of the program
  char **arguments;
  char **environment;    // the ranks', with WEFT_RANKS=1
  const char *libraries; // Weft's directory
};

// Replaces this process by weft-processes. `reason` completes "…, because".
[[noreturn]] void start_ordinary_processes(const Origin &origin, const char *reason);

} // namespace weft::ranks
