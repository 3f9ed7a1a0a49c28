// A failed allocation is an MPI error, and the communicator stays usable.
// The sanitizers have their own operator new.
// UNSUPPORTED: sanitize-thread, sanitize-address
// RUN: %weftxx -O1 %s -o %t
// Only the network needs a packed copy.
// RUN: env MPIR_CVAR_NOLOCAL=1 %in_layouts 2x1 %t

#include "scenarios.h"

#include <new>

static thread_local bool refuses;
void *operator new(std::size_t size) {
  if (refuses)
    throw std::bad_alloc();
  return malloc(size);
}
void operator delete(void *memory) noexcept { free(memory); }
void operator delete(void *memory, std::size_t) noexcept { free(memory); }

static void allocation_fails(Place me) {
  int *values = make_ints(20000, me.rank);
  MPI_Datatype strided;
  MPI_Request request;
  MPI_Type_vector(10000, 1, 2, MPI_INT, &strided);
  MPI_Type_commit(&strided);
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Send(values, 1, strided, MPI_PROC_NULL, 0, WORLD);
  MPI_Barrier(WORLD);
  refuses = true;
  const int packing = MPI_Send(values, 1, strided, me.next, 0, WORLD);
  const int posting = MPI_Irecv(values, 1, MPI_INT, 0, 0, WORLD, &request);
  refuses = false;
  EXPECT(class_of(packing) == MPI_ERR_NO_MEM);
  EXPECT(class_of(posting) == MPI_ERR_NO_MEM);
  MPI_Sendrecv_replace(values, 20000, MPI_INT, me.next, 0, me.previous, 0,
                       WORLD, NO_STATUS);
  EXPECT(are_ints(values, 20000, me.previous));
  MPI_Type_free(&strided);
  free(values);
}

SCENARIOS(allocation_fails)
