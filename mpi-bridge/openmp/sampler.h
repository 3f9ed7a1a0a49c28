// Finds out whether a kernel thread computes, or waits where neither OpenMP nor MPI can see it.
//
// A timer on the thread's own CPU clock sends it SIGURG at each tick. Linux raises that signal only
// on the way back to user code, so it cuts no system call short. The signal is used only while the
// program has no handler for it. For one thread at a time, but for aim_at_caller().
#pragma once

#include "base/clock.h"

#include <array>
#include <atomic>
#include <csignal>
#include <optional>

namespace weft {

class Sampler {
public:
  void aim_at_caller();
  Nanoseconds cpu_time() const;
  // Also true if that is unknown.
  bool is_blocked() const;

  // Studying forgets the earlier samples. Only then are new places found where the thread spins.
  enum class Mode : std::uint8_t { Off, Studying, Recognizing };
  void set_mode(Mode mode);

  bool knows_spin() const { return spins_found_ != 0; }
  // Since the last call.
  bool has_spun() { return has_spun_.exchange(false); }
  // In this study.
  bool is_often_in_kernel() const { return in_kernel_ >= 2; }

private:
  static void on_tick(int signal, siginfo_t *origin, void *context);
  void start_timer();

  std::atomic<pid_t> thread_ = 0;
  std::atomic<clockid_t> clock_ = 0;
  std::optional<timer_t> timer_;
  std::atomic<Mode> mode_ = Mode::Off;

  // The handler writes these.
  std::array<std::atomic<std::size_t>, 8> states_{};
  std::array<std::atomic<std::uintptr_t>, 8> spins_{};
  std::atomic<unsigned> samples_ = 0, in_kernel_ = 0, spins_found_ = 0;
  std::atomic<bool> has_spun_ = false;
};

} // namespace weft
