// The hints of a file that Weft follows, under the standard's names and ROMIO's.
#pragma once

#include "base/compiler.h"

#include <mpi.h>
#include <string>

namespace weft::io {

enum class Choice : std::uint8_t { Automatic, Enable, Disable };

// How a parallel file system spreads a file over its devices.
struct Striping {
  bool is_given() const { return unit != 0 || factor != 0 || first_device >= 0; }

  int unit = 0; // in bytes
  int factor = 0;
  int first_device = -1;
};

struct FileHints {
  // The defaults, changed by the file that ROMIO_HINTS names, or else by /etc/romio-hints.
  static const FileHints &of_site();

  // A value that is not understood is ignored, as the standard asks.
  void update(MPI_Info info);
  // The user frees it.
  MPI_Info to_info(const std::string &filename) const;

  Choice merge_reads = Choice::Automatic;
  Choice merge_writes = Choice::Automatic;
  Choice sieve_reads = Choice::Automatic;
  Choice sieve_writes = Choice::Automatic;
  Choice sync_waits = Choice::Disable;
  bool only_collectives = false;
  int aggregators = INT32_MAX; // at most
  // Few, since ranks send messages to those of other processes.
  int aggregators_in_a_process = 4;
  // Small enough to stay in a core's cache between the copy and the system call.
  int merge_buffer = 1 << 20;
  int read_buffer = 1 << 20;
  int write_buffer = 1 << 20;
  int permissions = 0666;
  Striping striping;
};

} // namespace weft::io
