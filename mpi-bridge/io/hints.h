// The hints of a file that Weft follows, under the standard's names and ROMIO's.
#pragma once

#include "base/compiler.h"

#include <mpi.h>
#include <string>

namespace weft::io {

enum class Choice : std::uint8_t { Automatic, Enable, Disable };

struct FileHints {
  // A value that is not understood is ignored, as the standard asks.
  void update(MPI_Info info);
  // The user frees it.
  MPI_Info to_info(const std::string &filename) const;

  Choice merge_reads = Choice::Automatic;
  Choice merge_writes = Choice::Automatic;
  Choice sieve_reads = Choice::Automatic;
  Choice sieve_writes = Choice::Automatic;
  int aggregators = 0; // at most; 0 for no limit
  // Small enough to stay in a core's cache between the copy and the system call.
  std::size_t buffer_size = 1 << 20;
  unsigned permissions = 0666;
};

} // namespace weft::io
