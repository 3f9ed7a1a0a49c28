// Templates, lambdas, classes and the attribute spelling.
// RUN: %plugincxx %strict -std=c++20 -O2 -c %s -o %t.o
// RUN: %plugincxx %t.o %mock -o %t
// RUN: env OMP_NUM_THREADS=2 %run %t | FileCheck --match-full-lines %s

#include <mpi.h>

namespace ns {
const MPI_Comm c = MPI_COMM_SELF;
}
namespace uniform {
const MPI_Comm c = MPI_COMM_SELF;
}
namespace mpi {
struct communicator {
  operator MPI_Comm() const { return MPI_COMM_SELF; }
};
} // namespace mpi

namespace {

template <int, int> MPI_Comm pick() { return MPI_COMM_SELF; }

template <class Comm> void dependent(const Comm &comm) {
#pragma omp parallel mpi(comm) default(none)
  {
  }
}

template <MPI_Comm Parent, int Trips> void constant() {
#pragma omp parallel for mpi(uniform : Parent)
  for (int i = 0; i < Trips; i++) {
  }
}

struct Solver {
  void run() const {
#pragma omp parallel mpi(declared_later) num_threads(3)
    {
    }
  }
  void run_by_attribute() const {
    [[omp::directive(parallel mpi(this->declared_later))]] {}
  }
  MPI_Comm declared_later = MPI_COMM_SELF;
};

const auto at_namespace_scope = [] {
#pragma omp parallel for mpi
  for (int i = 0; i < 0; i++) {
  }
};

[[nodiscard]] int attributes([[maybe_unused]] int mpi) {
  int total = 0;
  // clang-format off
  if (mpi)
    [[omp::directive(parallel mpi)]] {}
  else
    total = 100;
  [[omp::directive(mpi(ns::c) for reduction(+ : total))]]
  for (int i = 0; i < 4; i++) total += i;
  [[using omp: directive(parallel for, mpi, num_threads(3), reduction(+ : total))]]
  for (int i = 0; i < 4; i++) total += i;
  [[omp::sequence(directive(parallel mpi), omp::directive(for reduction(+ : total)))]]
  for (int i = 0; i < 4; i++) total += i;
  [[omp::directive(parallel num_threads(mpi) reduction(+ : total))]] total++;
  // clang-format on
  return total;
}

} // namespace

int main() {
#pragma omp parallel mpi(ns::c)
  {
  }
#pragma omp parallel mpi(uniform::c)
  {
  }
#pragma omp parallel mpi(pick<1, 2>())
  {
  }
#pragma omp parallel mpi(mpi::communicator{})
  {
  }
#pragma omp parallel mpi([]{return ns::c;}())
  {
  }
  dependent(ns::c);
  dependent(mpi::communicator());
  // CHECK-COUNT-7: self 2 {{.*}}

  constant<MPI_COMM_SELF, 0>();
  // CHECK-NEXT: uniform self 2 {{.*}}
  Solver().run();
  // CHECK-NEXT: self 3 {{.*}}
  Solver().run_by_attribute();
  // CHECK-NEXT: self 2 {{.*}}

  at_namespace_scope();
  // CHECK-NEXT: world 2 {{.*}}
  MPI_Comm local = MPI_COMM_SELF;
  [&](auto trips) {
#pragma omp parallel for mpi(local)
    for (int i = 0; i < trips; i++) {
    }
  }(0);
  // CHECK-NEXT: self 2 {{.*}}

  return attributes(1) == 19 ? 0 : 1;
  // CHECK-NEXT: world 2 cxx.cpp:{{[0-9]+}}
  // CHECK-NEXT: self 2 {{.*}}
  // CHECK-NEXT: world 3 {{.*}}
  // CHECK-NEXT: world 2 {{.*}}
  // CHECK-NEXT: plain 1
  // CHECK-NEXT: end
}
