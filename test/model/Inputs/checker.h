// Runs a model under Relacy, which tries schedules and lets each load see every
// value that the C++ memory model allows. The model's code is compiled with
// -fsanitize=thread but linked with checker.cpp, which so sees its accesses.
#pragma once

#include <cstddef>
#include <cstdint>

struct Model {
  const char *name;
  // Accesses are checked only in here. It is zero at the start of each run.
  void *memory;
  std::size_t size;
  void (*run)(unsigned thread); // for threads 0 to 2
};

// The model must report what it finds through this.
void require(bool condition, const char *what);
// For each turn of a spin.
void give_way();
unsigned running_thread();

// To show that a check can fail, loads may be weaker than the code says.
enum class Loads : std::uint8_t {
  AsWritten,
  AtMostAcquire,
  Relaxed,
  WithoutFences
};

bool check(const Model &checked, Loads its_loads);
