// The faults of plain MPICH 5.0 that net/backends/stream_reservation.cpp works
// around. When one of these runs fails, its workaround can go.
// RUN: %mpicc %s -o %t

// Reserving a VCI hangs MPI_Init over TCP.
// RUN: export MPIR_CVAR_NOLOCAL=1 MPIR_CVAR_CH4_NETMOD=ucx UCX_TLS=tcp,self
// RUN: %mpiexec -n 2 %t | FileCheck %s --check-prefix=STARTS
// RUN: env MPIR_CVAR_CH4_RESERVE_VCIS=1 not %mpiexec -n 2 %t | FileCheck %s --check-prefix=STUCK
// RUN: unset MPIR_CVAR_NOLOCAL UCX_TLS
// STARTS: has started
// STUCK: is stuck

// Processes that reserve different numbers do not start.
// RUN: not %mpiexec -n 1 -env MPIR_CVAR_CH4_RESERVE_VCIS 1 %t : -n 1 -env MPIR_CVAR_CH4_RESERVE_VCIS 3 %t

// Two processes with 3 VCIs take 1 MiB × 2 × (3 + 1)² of /dev/shm.
// RUN: env MPIR_CVAR_CH4_RESERVE_VCIS=3 %mpiexec -n 2 %t | FileCheck %s --check-prefix=MEMORY
// MEMORY: has started, with a segment of 32 MiB

#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

static void give_up(int signal_number) {
  (void)signal_number;
  static const char text[] = "is stuck\n";
  _exit(write(STDOUT_FILENO, text, sizeof text - 1) > 0 ? 3 : 4);
}

static unsigned long largest_segment(void) {
  unsigned long largest = 0;
  FILE *maps = fopen("/proc/self/maps", "r");
  for (char line[512], *end; maps && fgets(line, sizeof line, maps);) {
    const unsigned long first = strtoul(line, &end, 16);
    const unsigned long size = strtoul(end + 1, NULL, 16) - first;
    if (strstr(line, "/dev/shm/mpich") && size > largest)
      largest = size;
  }
  if (maps)
    fclose(maps);
  return largest;
}

int main(void) {
  // Of processor time, so that the machine's load does not count.
  const struct itimerval limit = {.it_value.tv_sec = 1};
  signal(SIGPROF, give_up);
  setitimer(ITIMER_PROF, &limit, NULL);
  MPI_Init(NULL, NULL);
  signal(SIGPROF, SIG_IGN);
  printf("has started, with a segment of %lu MiB\n", largest_segment() >> 20);
  MPI_Finalize();
}
