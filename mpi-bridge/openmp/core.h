// The core of a rank's thread, as something that other ranks of the process can borrow.
//
// A thread that waits offers its core. A borrower claims it and pins a guest there, and the thread
// sleeps until its wait needs it. It then recalls the core at once: it never waits for the guest,
// which is an ordinary thread and goes on elsewhere. So a loan cannot cause a deadlock.
//
// Locks are taken in this order: a core's, a borrower's, a guest's or an account's.
#pragma once

#include "openmp/time_account.h"

#include <kmp_lending.h>
#include <sched.h>

namespace weft {

class Borrower;

// Null unless WEFT_LEND, WEFT_STATS or WEFT_TRACE is set.
inline constinit const kmp_lending_services_t *lending = nullptr;

struct Offer {
  Nanoseconds began;    // the wait
  Nanoseconds expected; // its length
  bool is_in_openmp;
};

// Whether a wait is likely to last as long as some work.
inline bool is_long_enough(Nanoseconds began, Nanoseconds expected, Nanoseconds work) {
  return expected >= work || now() - began >= work;
}

class Core {
public:
  // `own` is the same rank's, and stands for "nobody" as the holder.
  Core(Member &member, TimeAccount &account, Borrower &own);

  // All cores, and a number that changes when their list or their places do.
  static std::vector<Core *> all();
  static unsigned generation();
  // How many are on offer or lent.
  static int offers() { return offers_.load(std::memory_order_relaxed); }

  // For the rank's thread, in its region. Once the region has closed, offers have no effect.
  void open();
  bool is_mine() const { return thread_.load(std::memory_order_relaxed) == thread_identity(); }
  void offer(const Offer &offer);
  void recall();
  // A turn of the wait has found it unfinished.
  void beat() {
    beats_.store(beats_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }
  void note_sleep_in_openmp(void *sleeper) { sleeper_ = sleeper; }
  // The CPUs that the thread is bound to, or the one that it has found for itself.
  cpu_set_t cpus_here();

  // For any thread.
  void close();
  Borrower *holder() const { return holder_.load(); }
  bool is_free() const { return holder() == &own_; }
  bool is_lent() const {
    const Borrower *borrower = holder();
    return borrower != nullptr && borrower != &own_;
  }
  bool sleeps_in_mpi() const;
  int place() const { return place_.load(std::memory_order_relaxed); }
  // Whether the wait goes on, and is likely to last for `work`.
  bool has_time_for(Nanoseconds work) const;
  bool claim(Borrower &borrower);
  // For the holder, which may have been told to give the core back meanwhile.
  void release(Borrower &borrower);
  const cpu_set_t &cpus() const { return cpus_; }

  // A borrower with a better claim asks the holder to pass the core on.
  void ask_for(const Borrower &borrower);
  bool is_promised_to_another(const Borrower &borrower) const;

  Member &member;
  TimeAccount &account;

private:
  void withdraw();
  bool is_still_waiting() const;

  static inline constinit std::atomic<int> offers_ = 0;

  Borrower &own_;
  std::mutex mutex_;
  std::atomic<std::uintptr_t> thread_ = 0;
  std::optional<cpu_set_t> binding_; // read at the first need in each region

  // Set before an offer.
  cpu_set_t cpus_{};
  alignas(cache_line) std::atomic<Borrower *> holder_ = nullptr; // null unless on offer
  std::atomic<int> place_ = -1;
  std::atomic<Nanoseconds> began_ = 0;
  std::atomic<Nanoseconds> expected_ = 0;
  std::atomic<bool> is_in_openmp_ = false;
  std::atomic<void *> sleeper_ = nullptr;
  std::atomic<const Borrower *> promised_to_ = nullptr;
  std::atomic<Nanoseconds> promised_at_ = 0;

  alignas(cache_line) std::atomic<unsigned> beats_ = 0;
};

} // namespace weft
