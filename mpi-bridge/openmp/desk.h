// The node's table of cores. Each rank that takes part in lending has a desk in its process's
// shared heap, where it shows what help its team could use, and to whom it has lent its core.
//
// A lender makes and ends a loan alone, and nobody waits for anything here. So a process that stops
// or dies can hold back no core.
#pragma once

#include "base/clock.h"
#include "base/compiler.h"
#include "shm/futex.h"
#include "shm/heap.h"

#include <kmp_lending.h>
#include <span>

namespace weft {

struct Desk {
  // It lives as long as the process.
  static Desk &make();

  // For any thread of the node.
  int guests() const { return __atomic_load_n(&demand.guests, __ATOMIC_RELAXED); }
  unsigned beat() const { return __atomic_load_n(&demand.beat, __ATOMIC_RELAXED); }
  bool wants_core() const { return guests() > loans.load(std::memory_order_relaxed); }
  bool is_attended(Nanoseconds time) const;
  void ring();

  // Fixed.
  std::uint64_t key;
  shm::Offset next; // of the same process, or 0

  // Written by the rank's team.
  alignas(2 * cache_line) kmp_lending_demand_t demand;

  // Written by the rank's thread, seldom.
  alignas(2 * cache_line) std::atomic<int> rank;
  std::atomic<int> unit; // the logical index of the processing unit that it was last seen on
  // Odd while its core is lent. The store releases the two fields below.
  std::atomic<std::uint64_t> loan;
  std::atomic<std::uint64_t> borrower; // a key
  std::atomic<int> lent_cpu;

  // Written by lenders, and by the helper that awaits them.
  alignas(2 * cache_line) std::atomic<int> loans;
  FutexWord bell;
  std::atomic<Nanoseconds> attended_at;
};

// One thread's list of the node's desks.
class Desks {
public:
  // Later calls add to the end.
  std::span<Desk *const> all();

private:
  struct Process {
    int number;
    const std::atomic<shm::Offset> *newest;
    shm::Offset newest_listed;
  };

  std::vector<Process> processes_;
  std::vector<Desk *> desks_;
};

} // namespace weft
