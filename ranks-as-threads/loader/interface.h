// What the two sides of --ranks-as-threads know of each other.
//
// A process holds several instances of the dynamic loader, each with a C library of its own: one
// for each rank, and one for the host, which has libweft, libomp and MPICH. The kernel loads the
// first rank, that rank loads the host, and the host loads the other ranks.
//
// A thread has one thread pointer, and each loader lays out thread-local variables below it. The
// layouts are made not to overlap, so that a rank calls the host directly:
//
//          | the rank's libraries |     window     | header | the program | control block
//   rank   |      variables       |   host's page  |        |  variables  |
//   host                          |   variables    |       padding        | control block
//                                                                         ^ thread pointer
//
// The page with a thread's host variables is mapped into the window of every rank that the thread
// works for. Code that runs before that must use none of them.

#pragma once

#include "loader/lock.h"

#include <csignal>
#include <cstddef>
#include <link.h>

namespace weft::ranks {

struct Program;
struct Rank; // the host's

inline constexpr std::size_t page_size = 4096;
inline constexpr std::size_t window_size = 2 * page_size;

// The stubs in mpi/stubs.h read the first two fields.
struct ThreadHeader {
  void *const *mpi;    // the host's functions; null until the window is mapped
  void *const *openmp; // the same, or a libomp of the program's own
  Program *program;    // null in the host's layout
  Program *works_for;  // only there: whose OpenMP code the thread runs
  bool holds_output;   // Host::output_lock
  std::atomic<bool> is_stopped;
};

struct ThreadBlock {
  std::byte window[window_size];
  ThreadHeader header;
};

using FindFrame = const void *(void *address, void *bases);

// One rank's side. The host may call its functions under any thread pointer, unless noted.
struct Program {
  Rank *rank;
  pid_t main_thread;
  std::atomic<bool> has_threads, has_ended;
  // Under a thread pointer of this rank, like the next.
  void *(*new_thread_pointer)();
  FindFrame *find_frame;
  bool (*has_unfinished_line)(int stream);
  void (*write_unfinished_line)(int stream, bool add_newline);
  struct sigaction actions[NSIG];
};

// The host's services. Those marked "attached" need a thread whose window is mapped.
struct Host {
  void *const *functions; // in the order of the stubs
  int ranks;              // in this process
  // On a rank's first thread, before any of the program's code runs there.
  void (*join)(Program &, void *spare_thread_pointer);
  // Map and unmap the window of another thread.
  void (*attach)(Program &);
  void (*detach)(Program &);
  // Attached. Comes before the rank starts its first thread.
  void (*share)();
  // Attached, or on a thread of the host. Return the thread pointer to go back to.
  void *(*visit)(Program &);
  void (*leave)(void *thread_pointer);
  // Attached.
  void (*end)(Program &, int status);
  bool (*is_last_thread)(Program &);
  void (*set_action)(Program &, int signal, const struct sigaction &);
  FindFrame *find_frame;

  // Keeps lines whole, and the standard descriptors steady while a child inherits them.
  Lock output_lock;
  std::atomic<bool> has_redirections;
  std::atomic<unsigned> warnings_given;
};

// What a rank learns of itself.
struct Seat {
  Host *host;
  Rank *rank;
  int index; // in its process
  int world_rank, world_size;
  bool has_own_directory;
};

// What the first rank tells the host, and through it the others.
struct Origin {
  // As the kernel passed them.
  char **arguments, **environment;
  const Elf64_auxv_t *auxiliary;
  const char *directory;
  const char *path, *interpreter;
  bool has_executable_stack;
  std::size_t window_offset; // below the thread pointer
  std::size_t mappings;      // that the first rank has so far
  void *thread_pointer;
  r_debug *debugger;
  // Under that thread pointer. Goes on with the first rank.
  void (*resume)(const Seat &);
};

// Entries that a new loader's auxiliary vector gains.
inline constexpr unsigned long at_origin = 0x57656674, at_seat = at_origin + 1;

} // namespace weft::ranks
