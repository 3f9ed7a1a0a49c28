// weft-info's map is where libomp really binds the threads.
//
// REQUIRES: two-cpus
// RUN: %weftcc %s -o %t
// RUN: mapped() { %{build}/bin/weft-info -t $1 | tail -n $1 | awk '{ print $3, $7 }'; }
// RUN: agree() { %weftrun -n 1 -t $1 %t | sort -n > %t.bound && mapped $1 | diff - %t.bound; }
// RUN: export OMP_PLACES=threads
// RUN: OMP_PROC_BIND=close agree 2
// RUN: OMP_PROC_BIND=spread agree 2
// RUN: OMP_PROC_BIND=close agree 4
// RUN: OMP_PROC_BIND=master agree 2

#define _GNU_SOURCE
#include <omp.h>
#include <sched.h>
#include <stdio.h>

int main(void) {
#pragma omp parallel
  printf("%d %d\n", omp_get_thread_num(), sched_getcpu());
  return 0;
}
