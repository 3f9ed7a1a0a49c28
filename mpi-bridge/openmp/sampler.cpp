#include "openmp/sampler.h"

#include "base/compiler.h"
#include "base/error.h"
#include "base/interrupted.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <pthread.h>
#include <sys/utsname.h>
#include <unistd.h>

namespace weft {
namespace {

// An older Linux raises the signal in the tick itself, so that a sleep might end with EINTR.
bool spares_system_calls() {
  utsname system{};
  return uname(&system) == 0 && strverscmp(system.release, "5.10") >= 0;
}

} // namespace

void Sampler::aim_at_caller() {
  static WEFT_THREAD_LOCAL pid_t caller = 0;
  if (caller == 0)
    caller = gettid();
  if (clockid_t clock = 0;
      thread_ != caller && pthread_getcpuclockid(pthread_self(), &clock) == 0) {
    thread_ = caller;
    clock_ = clock;
  }
}

Nanoseconds Sampler::cpu_time() const {
  timespec time{};
  clock_gettime(clock_, &time);
  return time.tv_sec * second + time.tv_nsec;
}

// A thread that gets no CPU time may only be waiting for a core.
bool Sampler::is_blocked() const {
  std::string status;
  std::getline(std::ifstream(format("/proc/self/task/%d/stat", thread_.load())), status);
  return status.find(") R ") == std::string::npos;
}

void Sampler::set_mode(Mode mode) {
  if (mode_ == mode)
    return;
  if (timer_)
    timer_delete(*timer_);
  timer_.reset();
  samples_ = in_kernel_ = 0;
  mode_ = mode;
  if (mode != Mode::Off)
    start_timer();
}

// Without a timer, a thread that spins passes for one that computes, which costs only speed.
void Sampler::start_timer() {
  struct sigaction action{};
  sigaction(SIGURG, nullptr, &action);
  if ((action.sa_handler != SIG_DFL && action.sa_sigaction != on_tick) || !spares_system_calls())
    return;
  action.sa_sigaction = on_tick;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(SIGURG, &action, nullptr);

  sigevent event{};
  event.sigev_value.sival_ptr = this;
  event.sigev_signo = SIGURG;
  event.sigev_notify = SIGEV_THREAD_ID;
  event._sigev_un._tid = thread_;
  constexpr itimerspec each_tick{{0, millisecond}, {0, millisecond}};
  if (timer_t timer{}; timer_create(clock_, &event, &timer) == 0)
    timer_settime(timer_.emplace(timer), 0, &each_tick, nullptr);
}

// A thread that computes is never in the same state twice.
void Sampler::on_tick(int /*signal*/, siginfo_t *origin, void *context) {
  if (origin->si_code != SI_TIMER)
    return;
  auto &self = *static_cast<Sampler *>(origin->si_value.sival_ptr);
  const Interrupted code = interrupted_code(*static_cast<const ucontext_t *>(context));
  constexpr std::uintptr_t length_of_loop = 64;
  const auto is_in_loop = [&](std::uintptr_t spin) {
    return code.address - spin + length_of_loop < 2 * length_of_loop;
  };
  if (code.has_left_kernel) {
    ++self.in_kernel_;
  } else if (std::ranges::any_of(self.spins_, is_in_loop)) {
    self.has_spun_ = true;
  } else if (self.mode_ == Mode::Studying) {
    const unsigned earlier = self.samples_++;
    auto *const end = self.states_.begin() + std::min<std::size_t>(earlier, self.states_.size());
    if (code.has_paused || std::find(self.states_.begin(), end, code.state) != end) {
      self.spins_[self.spins_found_++ % self.spins_.size()] = code.address;
      self.has_spun_ = true;
    }
    self.states_[earlier % self.states_.size()] = code.state;
  }
}

} // namespace weft
