#include "host/signals.h"

#include "host/rank.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

namespace weft::ranks {
namespace {

using Action = struct sigaction;

constexpr std::array faults{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};

Host *services;
Lock changing;
// What the process does with a signal that no rank takes. Valid once `is_taken_over`.
Action host_actions[NSIG];
bool is_taken_over[NSIG];

bool is_fault(int signal) { return std::ranges::count(faults, signal) != 0; }
bool has_handler(const Action &action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

template <class Visit> void for_each_running(const Visit &visit) {
  for (Rank &rank : local_ranks())
    if (Program *program = rank.program; program && !program->has_ended)
      visit(*program);
}

void call(const Action &action, int signal, siginfo_t *details, void *context) {
  if (action.sa_flags & SA_SIGINFO)
    action.sa_sigaction(signal, details, context);
  else
    action.sa_handler(signal);
}

void act_as_process(int signal, siginfo_t *details, void *context) {
  const bool is_harmless =
      signal == SIGCHLD || signal == SIGURG || signal == SIGWINCH || signal == SIGCONT;
  const Action &action = host_actions[signal];
  if (is_harmless || action.sa_handler == SIG_IGN)
    return;
  // The host's handler names the thread's rank.
  if (const ThreadHeader &header = header_at(thread_pointer()); header.program && !header.mpi)
    services->attach(*header.program);
  write_unfinished_lines({true, true});
  if (has_handler(action))
    return call(action, signal, details, context);
  sigaction(signal, &action, nullptr);
  tgkill(getpid(), gettid(), signal);
}

bool is_for_this_thread(int signal, const siginfo_t &details, const Program *program) {
  return details.si_code == SI_TKILL || (is_fault(signal) && details.si_code > 0) ||
         (details.si_code == SI_USER && details.si_pid == getpid()) || // SIGPIPE, SIGXFSZ
         (details.si_code == SI_TIMER && details.si_value.sival_ptr == program);
}

// The thread's window may not be mapped.
void dispatch(int signal, siginfo_t *details, void *context) {
  Program *own = header_at(thread_pointer()).program;
  if (!is_for_this_thread(signal, *details, own)) {
    bool is_taken = false;
    for_each_running([&](const Program &program) {
      is_taken |= program.actions[signal].sa_handler != SIG_DFL;
      if (has_handler(program.actions[signal]))
        tgkill(getpid(), program.main_thread, signal);
    });
    if (is_taken)
      return;
  } else if (own && own->actions[signal].sa_handler != SIG_DFL) {
    const Action action = own->actions[signal];
    if (action.sa_flags & SA_RESETHAND)
      own->actions[signal].sa_handler = SIG_DFL;
    if (has_handler(action))
      return call(action, signal, details, context);
    if (!is_fault(signal) || details->si_code <= 0)
      return;
  }
  act_as_process(signal, details, context);
}

// The mask and the flags are those of the latest handler.
void install(int signal, Action action) {
  if (!std::exchange(is_taken_over[signal], true))
    sigaction(signal, nullptr, &host_actions[signal]);
  action.sa_sigaction = dispatch;
  action.sa_flags = (action.sa_flags & ~SA_RESETHAND) | SA_SIGINFO;
  if (is_fault(signal))
    action.sa_flags |= SA_ONSTACK;
  sigaction(signal, &action, nullptr);
}

void set_action(Program &program, int signal, const Action &action) {
  sigset_t all, earlier;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &earlier); // a handler may come here too
  {
    const std::lock_guard guard(changing);
    program.actions[signal] = action;
    bool is_handled = false;
    for_each_running([&](const Program &each) { is_handled |= has_handler(each.actions[signal]); });
    if (has_handler(action)) {
      install(signal, action);
    } else if (!is_handled && !is_fault(signal) && action.sa_handler == SIG_IGN) {
      install(signal, action);
      sigaction(signal, &action, nullptr); // children inherit this
    } else if (!is_handled && is_taken_over[signal]) {
      Action restarting = {};
      restarting.sa_flags = SA_RESTART;
      install(signal, restarting);
    }
  }
  pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
}

} // namespace

void prepare_signals(Host &host) {
  services = &host;
  host.set_action = set_action;
  for (const int signal : faults)
    install(signal, {});
  install(SIGTERM, {});
  install(SIGINT, {});
}

} // namespace weft::ranks
