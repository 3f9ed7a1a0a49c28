// A copy's code is the program's file, shared, and a backtrace leads to source
// lines.
// REQUIRES: sharing
// RUN: %weftcc --ranks-as-threads -g %s -o %t
// RUN: %weftrun -n 1 -t 3 %t > %t.out
// RUN: FileCheck %s -DPROGRAM=%t < %t.out
// RUN: sed -n 's/.*(+\(0x.*\)).*/\1/p' %t.out | llvm-addr2line -f -e %t \
// RUN:   | FileCheck %s --check-prefix=NAMES

// The first instance of the program only starts the ranks.
// CHECK:      4 mappings of the code
// CHECK-NEXT: [[PROGRAM]](+0x
// CHECK-NEXT: [[PROGRAM]](+0x
// NAMES:      trace
// NAMES-NEXT: backtrace.c:
// NAMES-NEXT: main

#include <execinfo.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static void count_code(const char *program) {
  int count = 0;
  FILE *maps = fopen("/proc/self/maps", "r");
  for (char line[4096]; maps && fgets(line, sizeof line, maps);)
    count += strstr(line, " r-xp ") && strstr(line, program);
  printf("%d mappings of the code\n", count);
  if (maps)
    fclose(maps);
}

static void trace(void) {
  void *frames[2];
  backtrace_symbols_fd(frames, backtrace(frames, 2), 1);
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 2) {
    count_code(strrchr(argv[0], '/'));
    trace();
  }
  MPI_Finalize();
}
