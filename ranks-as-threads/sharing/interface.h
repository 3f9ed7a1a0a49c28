// What ranks that share an address space and their hub know of each other.
//
// The address space holds several instances of the dynamic loader, each with a C library of its
// own. The kernel loads the first, with the program, which makes /proc/self right; it runs none of
// the program's code, and only starts the hub. The hub has the engine and MPICH, and is the
// process that the launcher knows. It starts each rank with clone(CLONE_VM), and with a loader of
// its own.
//
// A rank calls the hub directly. A thread has one thread pointer, below which each loader lays out
// its thread-local variables, so the two layouts are made not to overlap:
//
//          | the rank's libraries |  TLS room   | the program | control block
//   rank   |      variables       |             |  variables  |
//   hub                           |  variables  |   padding   | control block
//                                                             ^ thread pointer

#pragma once

#include "origin.h"

#include <cstddef>
#include <cstdint>
#include <link.h>
#include <pthread.h>

namespace weft::ranks {

inline constexpr std::size_t page_size = 4096;
inline constexpr std::size_t tls_room_size = 2 * page_size, tls_room_alignment = 64;

inline std::byte *thread_pointer() { return static_cast<std::byte *>(__builtin_thread_pointer()); }

// What the first loader tells the hub.
struct Bootstrap {
  Origin origin;
  const Elf64_auxv_t *auxiliary;
  const char *interpreter;
  bool has_executable_stack;
  bool opens_libraries;
  std::size_t mappings;        // that one instance of the program starts with
  std::size_t tls_room_offset; // of its start, below the thread pointer
  r_debug *debugger;
};

using FindFrame = const void *(void *address, void *bases);

struct RankLink;

struct Hub {
  const Bootstrap *bootstrap;
  void *const *functions; // in the order of the stubs
  // MPI_UNWEIGHTED, MPI_WEIGHTS_EMPTY and MPI_T_PVAR_ALL_HANDLES.
  void *constants[3];
  // Fills the calling thread's TLS room, and empties it before the thread ends. In between, the
  // thread may call the hub's other functions.
  void (*attach)(RankLink &);
  void (*detach)();
  bool (*join_rank)(int index, char ***environment);
  bool (*has_started_mpi)(int index);
  FindFrame *find_frame;
};

// What links one rank to the hub. The rank fills the functions in before its first call.
struct RankLink {
  const Hub *hub;
  int index;
  std::uintptr_t first_break; // where its heap starts
  // The threads that the hub's code starts for a rank must be known to the rank's C library.
  decltype(&pthread_create) create_thread;
  decltype(&pthread_join) join_thread;
  decltype(&pthread_detach) detach_thread;
  FindFrame *find_frame;
  pid_t process_id;
  RankLink *next; // the hub's
};

// The entry of a new loader's auxiliary vector that points to its Bootstrap or RankLink.
inline constexpr unsigned long at_bootstrap = 0x57656674, at_rank_link = at_bootstrap + 1;

} // namespace weft::ranks
