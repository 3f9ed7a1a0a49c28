// Lines written in pieces, while other ranks write theirs, come out whole.
// RUN: %weftxx --ranks-as-threads %s -o %t
// RUN: %weftrun -n 2 -t 2 %t %t.log > %t.out 2> %t.err
// RUN: sort %t.out | FileCheck %s --match-full-lines
// RUN: sort %t.err | FileCheck %s --match-full-lines --check-prefix=ERR
// RUN: FileCheck %s --match-full-lines --check-prefix=LOG < %t.log

// CHECK:      0: 10 in my base
// CHECK-NEXT: 0: cout fwrite write dprintf puts
// CHECK-NEXT: 0: no newline
// CHECK-NEXT: 1: a in my base
// CHECK-NEXT: 1: cout fwrite write dprintf puts
// CHECK-NEXT: 1: no newline
// CHECK-NEXT: 2: cout fwrite write dprintf puts
// CHECK-NEXT: 2: no newline
// CHECK-NEXT: 3: cout fwrite write dprintf puts
// CHECK-NOT:  {{.}}
// ERR:      0: cerr clog
// ERR-NEXT: 1: cerr clog
// ERR-NEXT: 2: cerr clog
// ERR-NEXT: 3: cerr clog
// LOG:      3: 10 in my base
// LOG-NEXT: 3: no newline

#include <cstdio>
#include <iostream>
#include <mpi.h>
#include <unistd.h>

template <class... Step> static void in_step(Step... step) {
  ((step(), std::fflush(stdout), MPI_Barrier(MPI_COMM_WORLD)), ...);
}

int main(int argc, char **argv) {
  int rank;
  std::ios::sync_with_stdio(false);
  std::setvbuf(stdout, nullptr, _IOFBF, BUFSIZ);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  in_step([&] { std::printf("%d:", rank); },
          [] { std::cout << " cout" << std::flush; },
          [] { std::fwrite(" fwrite", 1, 7, stdout); },
          [] { return write(1, " write", 6); }, [] { dprintf(1, " dprintf"); },
          [] { std::puts(" puts"); });
  in_step([&] { std::fprintf(stderr, "%d:", rank); },
          [] { std::cerr << " cerr"; }, [] { std::clog << " clog\n"; });

  if (rank == 1)
    std::cout << std::hex;
  if (rank == 2)
    std::cout.rdbuf(nullptr);
  if (rank == 3 && !std::freopen(argv[1], "w", stdout))
    return 1;
  MPI_Barrier(MPI_COMM_WORLD);
  std::cout << rank << ": " << 10 << " in my base\n" << std::flush;
  std::printf("%d: no newline", rank);
  MPI_Finalize();
}
