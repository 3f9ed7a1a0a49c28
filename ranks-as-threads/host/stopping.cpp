#include "host/stopping.h"

#include "host/rank.h"

#include <algorithm>
#include <cstdlib>
#include <dirent.h>
#include <mutex>
#include <span>
#include <sys/uio.h>
#include <thread>
#include <ucontext.h>

namespace weft::ranks {
namespace {

// glibc lets no thread block this signal of its own, and ignores one that it has not sent itself.
constexpr int stop_signal = __SIGRTMIN + 1;

struct KernelAction {
  void (*handler)(int, siginfo_t *, void *);
  unsigned long flags;
  void (*restorer)();
  unsigned long mask;
};
KernelAction glibc_action;

struct Range {
  Elf64_Addr start, size;
};

const std::vector<Range> &host_code() {
  static const auto *const all = [] {
    const auto note = [](dl_phdr_info *library, std::size_t, void *ranges) {
      for (const Elf64_Phdr &each : std::span(library->dlpi_phdr, library->dlpi_phnum))
        if (each.p_type == PT_LOAD && (each.p_flags & PF_X))
          static_cast<std::vector<Range> *>(ranges)->push_back(
              {library->dlpi_addr + each.p_vaddr, each.p_memsz});
      return 0;
    };
    auto *ranges = new std::vector<Range>;
    dl_iterate_phdr(note, ranges);
    return ranges;
  }();
  return *all;
}

void stop(int signal, siginfo_t *details, void *context) {
  if (details->si_code != SI_QUEUE)
    return glibc_action.handler(signal, details, context);
  const Elf64_Addr place = static_cast<ucontext_t *>(context)->uc_mcontext.gregs[REG_RIP];
  const ThreadHeader &header = header_at(thread_pointer());
  if (header.program != details->si_value.sival_ptr || header.holds_output ||
      std::ranges::any_of(host_code(), [=](Range each) { return place - each.start < each.size; }))
    return;
  header_at(thread_pointer_of(gettid())).is_stopped = true;
  for (;;)
    syscall(SYS_pause);
}

// Each C library installs its own handler with its first thread.
void install_stop() {
  KernelAction action;
  syscall(SYS_rt_sigaction, stop_signal, nullptr, &action, sizeof action.mask);
  if (action.handler == stop)
    return;
  host_code();
  glibc_action = action;
  action.handler = stop;
  action.mask = ~0UL;
  syscall(SYS_rt_sigaction, stop_signal, &action, nullptr, sizeof action.mask);
}

// A thread may end, and its memory go, at any moment.
bool runs_for(pid_t thread, const Program &program, bool with_workers) {
  void *pointer = thread_pointer_of(thread);
  ThreadHeader header{};
  const iovec to{&header, sizeof header},
      from{pointer ? &header_at(pointer) : nullptr, sizeof header};
  return pointer && process_vm_readv(gettid(), &to, 1, &from, 1, 0) > 0 && !header.is_stopped &&
         (header.program == &program || (with_workers && header.works_for == &program));
}

std::vector<pid_t> other_threads(const Program &program, bool with_workers) {
  std::vector<pid_t> found;
  DIR *threads = opendir("/proc/self/task");
  while (const dirent *entry = threads ? readdir(threads) : nullptr)
    if (const pid_t thread = std::strtol(entry->d_name, nullptr, 10);
        thread != 0 && thread != gettid() && runs_for(thread, program, with_workers))
      found.push_back(thread);
  if (threads)
    closedir(threads);
  return found;
}

} // namespace

bool is_last_thread(Program &program) {
  // A thread that has just been started is not known yet.
  if (!other_threads(program, false).empty())
    return false;
  std::this_thread::sleep_for(std::chrono::milliseconds(program.has_threads ? 100 : 0));
  return other_threads(program, false).empty();
}

void stop_other_threads(Program &program, bool with_workers) {
  if (!program.has_threads && !with_workers)
    return;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  install_stop();
  for (int attempt = 0; attempt < 20; ++attempt) {
    const std::vector<pid_t> threads = other_threads(program, with_workers);
    if (threads.empty())
      return;
    for (const pid_t thread : threads) {
      siginfo_t details{};
      details.si_code = SI_QUEUE;
      details.si_value.sival_ptr = &program;
      syscall(SYS_rt_tgsigqueueinfo, getpid(), thread, stop_signal, &details);
    }
    std::this_thread::sleep_for(std::chrono::microseconds(100 << attempt / 3));
  }
}

} // namespace weft::ranks
