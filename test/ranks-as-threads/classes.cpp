// Constructors, destructors and exceptions, with MPI started and ended by a
// static object.
// RUN: %weftxx --ranks-as-threads -std=c++17 %s -o %t
// RUN: %weftrun -n 1 -t 3 %t | sort -s -k2,2 | FileCheck %s

// CHECK:      rank 0: caught 0, count 0, first 1
// CHECK-NEXT: rank 0: thread_local ends
// CHECK-NEXT: rank 0: atexit
// CHECK-NEXT: rank 0: function static ends
// CHECK-NEXT: rank 0: global ends
// CHECK-NEXT: rank 0: finalized
// CHECK-NEXT: rank 0: destructor function
// CHECK-NEXT: rank 1: caught 1, count 1, first 1
// CHECK:      rank 2: caught 2, count 2, first 1
// CHECK-NEXT: rank 2: thread_local ends
// CHECK-NEXT: rank 2: atexit
// CHECK-NEXT: rank 2: function static ends
// CHECK-NEXT: rank 2: global ends
// CHECK-NEXT: rank 2: finalized
// CHECK-NEXT: rank 2: destructor function

#include <cstdlib>
#include <iostream>
#include <mpi.h>
#include <stdexcept>
#include <string>
#include <vector>

static int rank;

static void say(const std::string &text) {
  std::cout << "rank " << rank << ": " << text << '\n';
}

static struct Environment {
  Environment() {
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  }
  ~Environment() {
    MPI_Finalize();
    say("finalized");
  }
} environment;

struct Noisy {
  const char *name;
  ~Noisy() { say(std::string(name) + " ends"); }
};
static Noisy global{"global"};

template <class T> struct Registry {
  static inline std::vector<T> items{1};
};

struct Failure : std::runtime_error {
  using runtime_error::runtime_error;
};

__attribute__((destructor)) static void destruct() {
  say("destructor function");
}

int main() {
  static Noisy local{"function static"};
  thread_local Noisy own{"thread_local"};
  std::atexit([] { say("atexit"); });
  Registry<int>::items.resize(1 + rank);
  MPI_Barrier(MPI_COMM_WORLD);
  try {
    throw Failure(std::to_string(rank));
  } catch (const std::exception &failure) {
    say(std::string("caught ") + failure.what() + ", count " +
        std::to_string(Registry<int>::items.size() - 1) + ", first " +
        std::to_string(Registry<int>::items[0]));
  }
}
