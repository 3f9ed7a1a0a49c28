#include "runtime/failures.h"

#include "base/backtrace.h"
#include "base/process.h"
#include "comm/program.h"
#include "runtime/parent.h"

#include <charconv>
#include <csignal>
#include <cstdlib>
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

namespace weft {
namespace {

struct FatalSignal {
  int number;
  const char *description;
};

constexpr std::array<FatalSignal, 5> fatal_signals{{
    {SIGSEGV, "SIGSEGV (a bad address, or a stack overflow: see OMP_STACKSIZE)"},
    {SIGBUS, "SIGBUS (a bad address)"},
    {SIGFPE, "SIGFPE (an arithmetic error)"},
    {SIGILL, "SIGILL (an illegal instruction)"},
    {SIGABRT, "SIGABRT (abort, or a failed assertion)"},
}};

// Ranks that share an address space have handlers of their own. Never destroyed.
struct WatchedProcess {
  pid_t id = getpid();
  const Member *rank = nullptr; // if the process is one, for its threads that never call MPI
  std::array<struct sigaction, fatal_signals.size()> previous{};
  WatchedProcess *next = nullptr;
};

constinit std::atomic<WatchedProcess *> watched_processes = nullptr;

// Null in a forked child, which is no rank.
WatchedProcess *own_watch() {
  WatchedProcess *watch = watched_processes;
  while (watch != nullptr && watch->id != getpid())
    watch = watch->next;
  return watch;
}

const Member *member_in_region() {
  const WatchedProcess *watch = own_watch();
  if (watch == nullptr || process.stage != Stage::Running)
    return nullptr;
  const Member *member = current_member() != nullptr ? current_member() : watch->rank;
  return member != nullptr && member->team != nullptr && member->home.is_claimed() ? member
                                                                                   : nullptr;
}

// A line that a signal handler can put together.
class SignalSafeLine {
public:
  SignalSafeLine &operator<<(std::string_view text) {
    size_ += text.copy(text_.data() + size_, text_.size() - size_);
    return *this;
  }
  SignalSafeLine &operator<<(int number) {
    size_ =
        std::to_chars(text_.data() + size_, text_.data() + text_.size(), number).ptr - text_.data();
    return *this;
  }
  void print() const {
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text_.data(), size_);
  }

private:
  std::array<char, 1024> text_{};
  std::size_t size_ = 0;
};

void report_signal(const Member &member, const FatalSignal &signal) {
  if (member.program != nullptr)
    member.program->is_failing = true;
  std::array<char, 512> room;
  const std::string_view place = source_place_of(Backtrace::here(), room);
  SignalSafeLine line;
  line << "weft: rank " << member.team->rank;
  if (member.program == nullptr)
    line << " (process " << process.rank << ", thread " << member.thread_num << ")";
  (line << " has received " << signal.description << (place.empty() ? "" : " at ") << place << "\n")
      .print();
}

void on_fatal_signal(int number, siginfo_t *details, void *context) {
  const FatalSignal &signal = *std::ranges::find(fatal_signals, number, &FatalSignal::number);
  const bool is_fault = details->si_code > 0;
  // A signal from another process reaches any thread, and says nothing about its rank.
  if (const Member *member = member_in_region();
      member != nullptr && (is_fault || details->si_pid == getpid()))
    report_signal(*member, signal);
  const WatchedProcess *watch = own_watch();
  struct sigaction previous = {};
  if (watch != nullptr)
    previous = watch->previous[&signal - fatal_signals.data()];
  if (previous.sa_handler == SIG_DFL) {
    sigaction(number, &previous, nullptr);
    if (!is_fault) // a fault happens again by itself
      std::raise(number);
  } else if ((previous.sa_flags & SA_SIGINFO) != 0) {
    previous.sa_sigaction(number, details, context);
  } else {
    previous.sa_handler(number);
  }
}

// The handlers of these libraries print a backtrace and end the process. Any other may recover.
bool ends_the_process(const struct sigaction &action) {
  Dl_info found{};
  if (action.sa_handler == SIG_DFL)
    return true;
  if (dladdr(reinterpret_cast<void *>(action.sa_handler), &found) == 0)
    return false;
  return std::ranges::any_of(
      std::array{"/libucs.", "/libgfortran.", "/libpsm", "/libinfinipath."},
      [&](const char *library) { return std::strstr(found.dli_fname, library) != nullptr; });
}

// The other ranks of the process are cut off, so this is no success, whatever the status says.
void on_exit_call(int status, void * /*unused*/) {
  const Member *member = member_in_region();
  if (member == nullptr || member->program != nullptr)
    return;
  std::fflush(stdout);
  print_message(format("rank %d: exit(%d) is called inside the region at %s; leave the region and "
                       "call MPI_Finalize first",
                       member->team->rank, status, member->home.where));
  if ((status & 0xff) == 0) {
    fcloseall(); // as exit would, without waiting for a stream that another rank reads
    end_job(EXIT_FAILURE);
  }
}

WatchedProcess &install_handlers() {
  prepare_source_places();
  auto &watch = *new WatchedProcess;
  for (std::size_t index = 0; index < fatal_signals.size(); ++index)
    sigaction(fatal_signals[index].number, nullptr, &watch.previous[index]);
  for (watch.next = watched_processes;
       !watched_processes.compare_exchange_weak(watch.next, &watch);) {
  }
  struct sigaction action = {};
  action.sa_sigaction = on_fatal_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (std::size_t index = 0; index < fatal_signals.size(); ++index)
    if (ends_the_process(watch.previous[index]))
      sigaction(fatal_signals[index].number, &action, nullptr);
  return watch;
}

} // namespace

void watch_for_failed_ranks() {
  static std::once_flag once;
  std::call_once(once, [] {
    install_handlers();
    on_exit(on_exit_call, nullptr);
  });
}

void watch_process_of(const Member &rank) {
  WatchedProcess *const watch = own_watch();
  (watch != nullptr ? *watch : install_handlers()).rank = &rank;
}

// Its pages take memory only once they are used. It is never freed, but a member asks only once.
void provide_signal_stack() {
  constexpr std::size_t size = 256 << 10;
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0)
    return;
  stack = {
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0),
      0, size};
  if (stack.ss_sp != MAP_FAILED)
    sigaltstack(&stack, nullptr);
}

} // namespace weft
