// Tells what the MPI library and the network set up in the process from what the program does.
#pragma once

#include <array>
#include <string>
#include <sys/types.h>
#include <vector>

namespace weft {

// Empty if it has ended.
std::vector<pid_t> threads_of(pid_t process_id);
// A file of /proc/PID/task/TID, or empty.
std::string read_thread_file(pid_t process_id, pid_t thread, const char *name);

// Spans the libraries' start. The threads that the calling one starts meanwhile inherit a name that
// no thread of the program has.
class LibraryStart {
public:
  LibraryStart();
  ~LibraryStart();
  LibraryStart(const LibraryStart &) = delete;
  LibraryStart &operator=(const LibraryStart &) = delete;

private:
  std::vector<pid_t> earlier_;
  std::array<char, 16> name_{};
  bool had_handler_;
};

// Such a thread, or the progress thread. Neither does anything that the program has not asked for.
bool is_library_thread(pid_t process_id, pid_t thread);

// MPICH handles SIGUSR1, so that does not end its processes. This does the same for the caller's.
void survive_usr1();
// Whether the caller's process has any other handler for it.
bool program_handles_usr1();

} // namespace weft
