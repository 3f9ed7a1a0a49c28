// This process's place in the job.
#pragma once

#include <atomic>
#include <cstdint>
#include <mpi.h>

namespace weft {

enum class Stage : std::uint8_t { BeforeInit, Running, Finalized };

// Written by MPI_Init and MPI_Finalize alone.
struct Process {
  std::atomic<Stage> stage = Stage::BeforeInit;
  int rank = 0; // in MPICH's MPI_COMM_WORLD
  int size = 1;
  // A private MPI_COMM_SELF that returns errors, for MPICH's local functions such as MPI_Pack.
  MPI_Comm self = MPI_COMM_NULL;
};

inline constinit Process process;

} // namespace weft
