// RUN: %plugincxx %strict -DHEADER -c -xc++-header %s -o %t.pch
// RUN: %plugincxx %strict -include-pch %t.pch -c %s -o %t.o
// RUN: %plugincxx %t.o %mock -o %t
// RUN: env OMP_NUM_THREADS=2 %run %t | FileCheck --match-full-lines %s

#ifndef HEADER_SEEN
#define HEADER_SEEN
#include <mpi.h>

template <class Comm> void in_header(Comm comm) {
#pragma omp parallel mpi(comm)
  {
  }
}
#endif

#ifdef HEADER
#undef HEADER
#else

int main() {
  in_header(MPI_COMM_SELF);
  // CHECK: self 2 {{.*}}
#pragma omp parallel mpi(MPI_COMM_WORLD)
  {
  }
  // CHECK-NEXT: world 2 {{.*}}
  // CHECK-NEXT: end
}

#endif
