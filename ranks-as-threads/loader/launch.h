// Does for a new instance of the dynamic loader what execve does for the first, on the calling
// thread and without ending what already runs.

#pragma once

#include "loader/interface.h"

#include <initializer_list>
#include <span>

namespace weft::ranks {

// A position-independent ELF file in memory, not yet relocated.
struct Mapping {
  explicit Mapping(const char *path);

  char *base;
  char *entry;
  std::span<Elf64_Phdr> segments;
};

struct Launch {
  const Origin &origin;
  // Of this instance among those of the process, for the place of its stack.
  std::size_t number, count;
  // Null makes the loader the program, which then loads the first argument.
  const Mapping *program;
  char *const *arguments;
  char *const *environment;
  const Seat *seat;
};

[[noreturn]] void launch(const Launch &);

// Ends the C library's use of the program break, which belongs to the first rank. Its malloc then
// maps memory instead.
void give_up_program_break();

// Shows this instance's libraries to debuggers.
void join_debugger_list(const Origin &origin);
// And its program, in a rank that the host has launched. This must wait until the loader has run
// the libraries' constructors, or it would take the program for one more.
void show_program_to_debugger();
void notify_debugger(const Origin &origin);

} // namespace weft::ranks
