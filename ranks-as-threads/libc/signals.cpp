#include "libc/signals.h"

#include "libc/program.h"

#include <ctime>
#include <sys/time.h>

namespace weft::ranks {
namespace {

int timer = -1;

bool is_catchable(int signal) {
  return signal > 0 && signal < NSIG && signal != SIGKILL && signal != SIGSTOP &&
         (signal < __SIGRTMIN || signal >= SIGRTMIN);
}

int own_timer() {
  if (timer < 0) {
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SIGALRM;
    event.sigev_value.sival_ptr = &program;
    event._sigev_un._tid = program.main_thread;
    syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer);
  }
  return timer;
}

timespec convert(const timeval &time) { return {time.tv_sec, time.tv_usec * 1000}; }
timeval convert(const timespec &time) { return {time.tv_sec, time.tv_nsec / 1000}; }

sighandler_t set_handler(int signal, sighandler_t handler, int flags) {
  struct sigaction action = {}, earlier;
  action.sa_handler = handler;
  action.sa_flags = flags;
  return sigaction(signal, &action, &earlier) == 0 ? earlier.sa_handler : SIG_ERR;
}

} // namespace

void remember_signal_actions() {
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction &action = program.actions[signal];
    const struct sigaction standard = {};
    if (is_catchable(signal) && WEFT_HIDDEN(sigaction)(signal, nullptr, &action) == 0 &&
        action.sa_handler != SIG_IGN)
      WEFT_HIDDEN(sigaction)(signal, &standard, nullptr);
  }
}

void restore_signal_actions() {
  for (int signal = 1; signal < NSIG; ++signal)
    if (const struct sigaction action = program.actions[signal]; action.sa_handler != SIG_DFL)
      host->set_action(program, signal, action);
}

void leave_signals() {
  for (int signal = 1; signal < NSIG; ++signal)
    if (is_catchable(signal))
      WEFT_HIDDEN(sigaction)(signal, &program.actions[signal], nullptr);
  timer = -1;
}

void cancel_timer() {
  if (timer >= 0)
    syscall(SYS_timer_delete, timer);
}

} // namespace weft::ranks

using namespace weft::ranks;

WEFT_EXPORT int sigaction(int signal, const struct sigaction *action,
                          struct sigaction *earlier) noexcept {
  if (!is_in_job_process() || !is_catchable(signal))
    return WEFT_HIDDEN(sigaction)(signal, action, earlier);
  const struct sigaction present = program.actions[signal];
  if (action)
    host->set_action(program, signal, *action);
  if (earlier)
    *earlier = present;
  return 0;
}

WEFT_EXPORT sighandler_t signal(int number, sighandler_t handler) noexcept {
  return host ? set_handler(number, handler, SA_RESTART) : WEFT_HIDDEN(signal)(number, handler);
}

// What strictly standard C calls instead.
WEFT_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
  return set_handler(number, handler, SA_RESETHAND | SA_NODEFER);
}

WEFT_EXPORT int kill(pid_t process, int signal) noexcept {
  if (host && process == getpid() && is_in_job_process())
    return tgkill(process, program.main_thread, signal);
  return WEFT_HIDDEN(kill)(process, signal);
}

WEFT_EXPORT int setitimer(int which, const itimerval *value, itimerval *earlier) noexcept {
  if (!host || which != ITIMER_REAL || !value)
    return WEFT_HIDDEN(setitimer)(which, value, earlier);
  itimerspec wanted{convert(value->it_interval), convert(value->it_value)}, left{};
  const int result = syscall(SYS_timer_settime, own_timer(), 0, &wanted, &left);
  if (earlier)
    *earlier = {convert(left.it_interval), convert(left.it_value)};
  return result;
}

WEFT_EXPORT int getitimer(int which, itimerval *value) noexcept {
  if (!host || which != ITIMER_REAL)
    return WEFT_HIDDEN(getitimer)(which, value);
  itimerspec left{};
  const int result = syscall(SYS_timer_gettime, own_timer(), &left);
  *value = {convert(left.it_interval), convert(left.it_value)};
  return result;
}

WEFT_EXPORT unsigned alarm(unsigned seconds) noexcept {
  if (!host)
    return WEFT_HIDDEN(alarm)(seconds);
  itimerval value{{}, {seconds, 0}}, left;
  setitimer(ITIMER_REAL, &value, &left);
  return left.it_value.tv_sec + (left.it_value.tv_usec != 0);
}
