// Does for a new instance of the dynamic loader what execve does for the first, without ending what
// already runs.

#pragma once

#include "sharing/interface.h"

#include <atomic>
#include <span>

namespace weft::ranks {

// A position-independent ELF file in memory, not yet relocated.
struct Mapping {
  explicit Mapping(const char *path);

  char *base;
  char *entry;
  std::span<Elf64_Phdr> segments;
};

struct LoaderPlan {
  const Bootstrap &bootstrap;
  // 0 for the hub, and from 1 for the ranks. It chooses the place of the stack.
  int number;
  // Null makes the loader the program, which then loads what its arguments name.
  const Mapping *program;
  char *const *arguments;
  char *const *environment;
  Elf64_auxv_t own_entry;
};

// A loader in memory, with a stack as the kernel would have filled it.
struct Loader {
  explicit Loader(const LoaderPlan &plan);
  // Makes the calling thread the loader's first.
  [[noreturn]] void enter() const;

  char *entry;
  char *stack;                // what lies below is free,
  std::uintptr_t lowest_free; // down to here
};

// Of this address space.
std::size_t count_mappings();

// Shows a list of libraries to debuggers, which follow r_next since glibc 2.35.
void show_to_debuggers(const Bootstrap &bootstrap, r_debug &libraries);

// What such a list is then.
struct DebuggerList {
  r_debug libraries;
  std::atomic<DebuggerList *> next;
};

} // namespace weft::ranks
