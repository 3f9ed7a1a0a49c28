// WEFT_CHECK finds ranks that disagree, and every rank's error names both
// sides.
// RUN: %weftcc %s -o %t
// RUN: env WEFT_CHECK=1 %weftrun -n 2 -t 3 %t | FileCheck %s
// RUN: env WEFT_CHECK=1 %weftrun -n 1 -t 3 %t | FileCheck %s

// CHECK:      mismatched collectives: rank 0 called MPI_Barrier, but rank 2 called MPI_Bcast
// CHECK-NEXT: mismatched collectives: rank 0 called MPI_Barrier, but rank 2 called MPI_Ibarrier
// CHECK-NEXT: mismatched roots: rank 0 has root 0, but rank 2 has root 1
// CHECK-NEXT: mismatched operators: rank 0 has MPI_SUM, but rank 2 has MPI_MAX
// CHECK-NEXT: mismatched type signatures: rank 0 has 2 × MPI_INT (8 bytes), but rank 2 has 2 × MPI_FLOAT (8 bytes)
// CHECK-NEXT: mismatched type signatures: rank 0 sends 2 × MPI_INT (8 bytes), but rank 2 expects 1 × MPI_DOUBLE (8 bytes)
// CHECK-NEXT: mismatched type signatures: rank 2 sends 2 values of mixed types {{.*}}, but rank 1 expects 2 values of mixed types
// CHECK-NEXT: {{^}}no error
// CHECK-NEXT: {{^}}no error
// CHECK-NEXT: {{^}}done

#include <mpi.h>
#include <stdio.h>
#include <string.h>

// Prints the error once, if all ranks have the same class of it.
static void report(int code) {
  int rank = 0, length = 0, class = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Error_class(code, &class);
  int bounds[2] = {class, -class};
  MPI_Allreduce(MPI_IN_PLACE, bounds, 2, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  char text[MPI_MAX_ERROR_STRING];
  MPI_Error_string(code, text, &length);
  const char *cause = strstr(text, "mismatched");
  if (rank == 1 && bounds[0] == -bounds[1])
    puts(code == MPI_SUCCESS ? "no error" : cause ? cause : text);
}

static MPI_Datatype pair_of(MPI_Datatype first, MPI_Datatype second) {
  MPI_Datatype pair = MPI_DATATYPE_NULL;
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 4},
                         (MPI_Datatype[]){first, second}, &pair);
  MPI_Type_commit(&pair);
  return pair;
}

static int ibarrier(MPI_Comm comm) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(comm, &request);
  return MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Datatype float_int = pair_of(MPI_FLOAT, MPI_INT),
               int_float = pair_of(MPI_INT, MPI_FLOAT);
#pragma omp parallel mpi
  {
    MPI_Comm comm = MPI_COMM_WORLD;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    int rank = 0, out[2] = {0, 0}, in[12];
    MPI_Comm_rank(comm, &rank);
    int odd = rank == 2;
    report(odd ? MPI_Bcast(out, 1, MPI_INT, 0, comm) : MPI_Barrier(comm));
    report(odd ? ibarrier(comm) : MPI_Barrier(comm));
    report(MPI_Bcast(out, 1, MPI_INT, odd, comm));
    report(MPI_Allreduce(out, in, 1, MPI_INT, odd ? MPI_MAX : MPI_SUM, comm));
    report(MPI_Reduce(out, in, 2, odd ? MPI_FLOAT : MPI_INT, MPI_SUM, 0, comm));
    report(MPI_Bcast(out, odd ? 1 : 2, odd ? MPI_DOUBLE : MPI_INT, 0, comm));
    report(MPI_Gather(out, 1, odd ? int_float : float_int, in, 1, float_int, 1,
                      comm));
    // Different types with the same signature are fine.
    report(MPI_Gather(out, 1, odd ? MPI_FLOAT_INT : float_int, in, 1, float_int,
                      1, comm));
    report(MPI_Bcast(out, odd ? 8 : 2, odd ? MPI_PACKED : MPI_INT, 0, comm));
    if (rank == 1)
      puts("done");
  }
  MPI_Type_free(&float_int);
  MPI_Type_free(&int_float);
  return MPI_Finalize();
}
