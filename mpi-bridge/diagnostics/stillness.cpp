#include "diagnostics/stillness.h"

#include "comm/program.h"
#include "diagnostics/wait_notes.h"
#include "net/network.h"
#include "p2p/service.h"
#include "runtime/library_start.h"
#include "runtime/program_ranks.h"

#include <csignal>
#include <linux/futex.h>
#include <sstream>
#include <sys/syscall.h>

namespace weft {
namespace {

// Longer than any of the engine's own timers that can end a wait.
constexpr unsigned least_still_ticks = 15;
// The first may have been due before the earlier look.
constexpr unsigned ticks_between_looks = 2;

// The number after `label` in a thread's status.
std::uint64_t status_field(const std::string &status, std::string_view label, int base) {
  const std::size_t found = status.find(label);
  return found != std::string::npos
             ? std::stoull(status.substr(found + label.size()), nullptr, base)
             : 0;
}

// A handler could post a semaphore. Python, UCX, gfortran and glibc handle these by themselves.
bool handles_signals(const std::string &status, bool handles_usr1) {
  std::uint64_t handled = status_field(status, "\nSigCgt:", 16);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE,
                           SIGSEGV, SIGXCPU, SIGXFSZ, SIGSYS, SIGUSR1, 32, 33})
    handled &= ~(std::uint64_t{1} << (signal - 1));
  return handled != 0 || handles_usr1;
}

bool is_in_shared_memory(pid_t process_id, std::uint64_t address) {
  std::istringstream maps(read_thread_file(process_id, process_id, "maps"));
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  char dash = 0;
  for (std::string rest; maps >> std::hex >> start >> dash >> end && std::getline(maps, rest);)
    if (start <= address && address < end)
      return rest.at(4) == 's';
  return true;
}

// Like an idle worker of OpenMP or of a BLAS, or a thread in pthread_join.
bool sleeps_until_woken_from_inside(pid_t process_id, pid_t thread) {
  long call = -1;
  std::uint64_t word = 0;
  std::uint64_t operation = 0;
  std::uint64_t value = 0;
  std::uint64_t timeout = 1;
  std::istringstream(read_thread_file(process_id, thread, "syscall")) >> call >> std::hex >> word >>
      operation >> value >> timeout;
  const auto command = static_cast<int>(operation) & FUTEX_CMD_MASK;
  return call == SYS_futex && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) &&
         timeout == 0 &&
         ((operation & FUTEX_PRIVATE_FLAG) != 0 || !is_in_shared_memory(process_id, word));
}

// For a thread that does not wait in Weft: how often it has fallen asleep, unless it could go on.
std::optional<std::uint64_t> naps_of_idle_thread(pid_t process_id, pid_t thread,
                                                 bool handles_usr1) {
  const std::string status = read_thread_file(process_id, thread, "status");
  const bool has_ended = status.find("\nState:\tZ") != std::string::npos;
  if (!has_ended && (handles_signals(status, handles_usr1) ||
                     !sleeps_until_woken_from_inside(process_id, thread)))
    return std::nullopt;
  return status_field(status, "\nvoluntary_ctxt_switches:", 10);
}

// The processes whose threads run the program, unless a rank has yet to say which it is.
std::optional<std::vector<pid_t>> program_processes() {
  const Member *const first = program_rank(0);
  if (first == nullptr)
    return std::vector{getpid()};
  std::vector<pid_t> processes;
  for (const Member *member : first->home.members)
    if (processes.emplace_back(member->program->process_id) == 0)
      return std::nullopt;
  return processes;
}

} // namespace

std::optional<Stillness> Stillness::now() {
  const std::map<pid_t, ThreadNotes> waiting = fresh_wait_notes();
  const std::optional<std::vector<pid_t>> processes = program_processes();
  if (!processes || std::ranges::any_of(waiting, [](const auto &each) {
        return each.second.still_ticks < least_still_ticks;
      }))
    return std::nullopt;

  Stillness still;
  for (const pid_t process_id : *processes) {
    const std::vector<pid_t> threads = threads_of(process_id);
    if (threads.empty() && kill(process_id, 0) == 0)
      return std::nullopt; // /proc does not show it
    const bool handles_usr1 = std::ranges::none_of(threads, [&](pid_t thread) {
      return waiting.contains(thread) && !waiting.at(thread).handles_usr1;
    });
    for (const pid_t thread : threads) {
      std::optional<std::uint64_t> events;
      if (const auto found = waiting.find(thread); found != waiting.end()) {
        events = found->second.moved;
        still.ticks_[thread] = found->second.ticks;
      } else if (is_library_thread(process_id, thread)) {
        continue;
      } else if (events = naps_of_idle_thread(process_id, thread, handles_usr1); !events) {
        return std::nullopt;
      }
      still.events_.insert(still.events_.end(), {static_cast<std::uint64_t>(thread), *events});
    }
  }
  // What is polled depends on something outside Weft, or is on its way.
  for (const Endpoint *each = Endpoint::newest(); each != nullptr; each = each->next_created) {
    if (each->needs_polling || (is_service(each->address.mailbox) && !each->inbox.is_drained()))
      return std::nullopt;
    still.events_.push_back(each->inbox.packets_read());
  }
  still.message_counts_ = channel_message_counts();
  return still.message_counts_.unfinished == 0 ? std::optional(still) : std::nullopt;
}

bool Stillness::continues(const Stillness &earlier) const {
  return message_counts_ == earlier.message_counts_ && events_ == earlier.events_ &&
         std::ranges::equal(ticks_, earlier.ticks_, [](const auto &later, const auto &before) {
           return later.first == before.first &&
                  later.second >= before.second + ticks_between_looks;
         });
}

} // namespace weft
