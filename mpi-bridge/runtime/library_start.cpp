#include "runtime/library_start.h"

#include "base/error.h"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <sys/prctl.h>
#include <unistd.h>

namespace weft {
namespace {

// Written before the first wait. Never destroyed: ranks may wait while the program exits.
std::vector<pid_t> &library_threads = *new std::vector<pid_t>;
constinit sighandler_t library_usr1_handler = SIG_DFL;

sighandler_t usr1_handler() {
  struct sigaction action = {};
  sigaction(SIGUSR1, nullptr, &action);
  return action.sa_handler;
}

void ignore_signal(int /*number*/) {}

} // namespace

std::vector<pid_t> threads_of(pid_t process_id) {
  std::vector<pid_t> threads;
  std::error_code error;
  for (std::filesystem::directory_iterator each(format("/proc/%d/task", process_id), error), end;
       each != end; each.increment(error))
    threads.push_back(std::stoi(each->path().filename()));
  return threads;
}

std::string read_thread_file(pid_t process_id, pid_t thread, const char *name) {
  std::ostringstream text;
  text << std::ifstream(format("/proc/%d/task/%d/%s", process_id, thread, name)).rdbuf();
  return text.str();
}

LibraryStart::LibraryStart()
    : earlier_(threads_of(getpid())), had_handler_(program_handles_usr1()) {
  prctl(PR_GET_NAME, name_.data());
  prctl(PR_SET_NAME, "weft-library");
}

LibraryStart::~LibraryStart() {
  // MPICH's handler calls the earlier one.
  if (!had_handler_)
    library_usr1_handler = usr1_handler();
  prctl(PR_SET_NAME, name_.data());
  // UCX renames its thread.
  for (const pid_t thread : threads_of(getpid()))
    if (const std::string name = read_thread_file(getpid(), thread, "comm");
        std::ranges::count(earlier_, thread) == 0 &&
        (name == "weft-library\n" || name == "async\n"))
      library_threads.push_back(thread);
}

bool is_library_thread(pid_t process_id, pid_t thread) {
  return std::ranges::count(library_threads, thread) != 0 ||
         read_thread_file(process_id, thread, "comm") == "weft-progress\n";
}

// Unlike SIG_IGN, a handler does not outlast exec.
void survive_usr1() {
  if (usr1_handler() == SIG_DFL)
    std::signal(SIGUSR1, ignore_signal);
}

bool program_handles_usr1() {
  const sighandler_t handler = usr1_handler();
  return handler != SIG_DFL && handler != SIG_IGN && handler != ignore_signal &&
         handler != library_usr1_handler;
}

} // namespace weft
