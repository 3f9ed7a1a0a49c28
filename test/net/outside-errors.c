// Outside regions, receives and waits give what plain MPICH gives.
// RUN: %weftcc %s -o %t.weft
// RUN: %mpicc %s -o %t.mpich
// RUN: %mpiexec -n 2 %t.weft > %t.weft.out
// RUN: %mpiexec -n 2 %t.mpich > %t.mpich.out
// RUN: diff %t.weft.out %t.mpich.out
// RUN: FileCheck %s < %t.weft.out
// CHECK: truncated: class 14, handled 1
// CHECK: sum 3.3000000000000003

#include <mpi.h>
#include <stdio.h>

static int handled;
static MPI_Comm handled_on;
static MPI_Comm comm;

static void count_error(MPI_Comm *scope, int *code, ...) {
  (void)code;
  handled_on = *scope;
  ++handled;
}

static void show(const char *what, int code) {
  int error_class;
  MPI_Error_class(code, &error_class);
  printf("%s: class %d, handled %d%s\n", what, error_class, handled,
         handled && handled_on == comm ? " on its communicator" : "");
  handled = 0;
}

static void receive(void) {
  int values[2], count;
  MPI_Status status = {.MPI_ERROR = 77};
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  show("rank", MPI_Recv(values, 1, MPI_INT, 9, 0, comm, &status));
  show("count", MPI_Recv(values, -1, MPI_INT, 1, 0, comm, &status));
  show("status", MPI_Recv(values, 1, MPI_INT, 1, 0, comm, NULL));
  for (int i = 0; i < 2; ++i) {
    const int source = i ? MPI_ANY_SOURCE : MPI_PROC_NULL;
    show("good", MPI_Recv(values, 2, MPI_INT, source, 5, comm, &status));
    MPI_Get_count(&status, MPI_INT, &count);
    printf("%d from %d, tag %d, error field %d\n", count, status.MPI_SOURCE,
           status.MPI_TAG, status.MPI_ERROR);
  }
  const int truncated = MPI_Recv(values, 1, MPI_INT, 1, 5, comm, &status);
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(count_error, &handler);
  MPI_Comm_set_errhandler(comm, handler);
  MPI_Errhandler_free(&handler);
  MPI_Recv(values, 1, MPI_INT, 1, 5, comm, &status);
  show("truncated", truncated);
  show("tag", MPI_Recv(values, 1, MPI_INT, 1, -9, comm, &status));
}

int main(void) {
  MPI_Init(NULL, NULL);
  int rank;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_rank(comm, &rank);
  if (rank == 0)
    receive();
  for (int i = 0; rank == 1 && i < 3; ++i)
    MPI_Send((int[]){1, 2}, 2, MPI_INT, 0, 5, comm);
  // Enough calls for MPICH to change to shared memory.
  double sum = 0;
  for (int i = 0; i < 20; ++i)
    MPI_Allreduce(&(double){1.1 * (rank + 1)}, &sum, 1, MPI_DOUBLE, MPI_SUM,
                  comm);
  if (rank == 0)
    printf("sum %.17g\n", sum);
  MPI_Comm_free(&comm);
  MPI_Finalize();
}
