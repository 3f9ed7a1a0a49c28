// The benchmarks notice a message that arrives damaged, at an end or in the
// middle. This file stands between them and MPICH, and does the damage.

// RUN: %mpicc -fopenmp %s %{source}/benchmarks/main.c \
// RUN:   %{source}/benchmarks/{harness,cases}/*.c -ldl -o %t
// DEFINE: %{latency} = %mpiexec -n 2 %t latency processes 1 4096 iterations=1
// RUN: %{latency} | FileCheck --check-prefix=INTACT %s
// RUN: env DAMAGE=4095 not %{latency} 2>&1 | FileCheck --check-prefix=END %s
// RUN: env DAMAGE=2000 not %{latency} 2>&1 | FileCheck --check-prefix=MIDDLE %s

// The timed loop itself touches every cache line.
// RUN: env DAMAGE=2048 not %{latency} 2>&1 | FileCheck --check-prefix=LINE %s

// INTACT: checked
// END: bench: wrong data: the stamp at byte 4088 is
// LINE: bench: wrong data: the stamp at byte 2048 is
// MIDDLE: bench: wrong data: byte 2000 of 4096 is

#include <mpi.h>
#include <stdlib.h>

int MPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag,
             MPI_Comm comm, MPI_Status *status) {
  int error = PMPI_Recv(buf, count, datatype, source, tag, comm, status);
  const char *offset = getenv("DAMAGE");
  if (offset)
    ((char *)buf)[atoi(offset)] ^= 1;
  return error;
}
