// Programs that cannot run as ranks are refused at once, and their harmless
// twins are not.
// RUN: rm -rf %t && mkdir %t && cd %t
// DEFINE: %{ranks} = %weftrun --ranks-as-threads -n 1 -t 2

// RUN: %mpicc %s -o plain && %{ranks} ./plain | FileCheck %s
// CHECK-COUNT-2: ran

// RUN: %mpicc -no-pie %s -o fixed
// RUN: not %{ranks} ./fixed 2>&1 | FileCheck %s --check-prefix=FIXED
// RUN: not %{ranks} sh -c ./fixed 2>&1 | FileCheck %s --check-prefix=FIXED
// FIXED: fixed is not position independent{{.*}} link it with -pie

// RUN: %{cc} -DSTAND_ALONE -static -nostdlib -e main %s -o static
// RUN: not %{ranks} ./static 2>&1 | FileCheck %s --check-prefix=STATIC
// STATIC: static is linked statically{{.*}} link it with MPICH's shared library

// RUN: echo 'int ompi_mpi_comm_world;' > other.c
// RUN: %{cc} -shared -Wl,-soname,libmpi.so.40 other.c -o libmpi.so.40
// RUN: %mpicc %s -Wl,--no-as-needed libmpi.so.40 -Wl,-rpath,%t -o other
// RUN: not %{ranks} sh -c ./other 2>&1 | FileCheck %s --check-prefix=ABI
// RUN: %{cc} -DSTAND_ALONE %s -Wl,--no-as-needed libmpi.so.40 -o other
// RUN: not %{ranks} ./other 2>&1 | FileCheck %s --check-prefix=ABI
// ABI: other uses another MPI's ABI{{.*}} use a build for MPICH

// RUN: env OMP_THREAD_LIMIT=1 not %{ranks} ./plain 2>&1 | FileCheck %s --check-prefix=LIMIT
// LIMIT: OpenMP gave 1 of the 2 threads; check OMP_THREAD_LIMIT

// RUN: not %{ranks} ./plain /bin/true 2>&1 | FileCheck %s --check-prefix=EXEC
// EXEC: execv would replace all 2 ranks of its process; fork first

#ifdef STAND_ALONE
int main(void) { return 0; }
#else
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  if (argc > 1)
    execv(argv[1], argv + 1);
  puts("ran");
  return MPI_Finalize();
}
#endif
