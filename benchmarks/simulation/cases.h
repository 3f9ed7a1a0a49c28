// The MPI programs that run on a node. Each checks what it receives.
#pragma once

#include <mpi.h>
#include <span>

namespace simulation {

// One core's thread. Participants are numbered rank by rank. Each of the lower half leads a pair,
// whose other one is half of all further on.
struct Participant {
  int index;
  int count;
  int threads;       // in each rank
  MPI_Comm own_comm; // which no other thread of the rank uses

  int pair() const { return index % (count / 2); }
  bool leads() const { return index < count / 2; }
  int peer() const { return (index + count / 2) % count / threads; }
};

struct Case {
  const char *name;
  // Returns the number of operations that the time is divided by.
  long (*run)(const Participant &self, int iterations);
  bool allows_threads;
  const char *meaning;
};

std::span<const Case> all_cases();

// Ends the timed part of a case for the calling thread, before the case itself ends.
void stop_timing();

[[noreturn]] [[gnu::format(printf, 1, 2)]] void fail(const char *format, ...);

} // namespace simulation
