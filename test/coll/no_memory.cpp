// A rank that cannot start a send, or has no room for its data, tells its
// peers: all get an error, none waits, and the communicator stays usable.
// The sanitizers have their own operator new.
// UNSUPPORTED: sanitize-thread, sanitize-address
// RUN: %weftxx -O1 %s -o %t
// Only the network needs a packed copy of what it sends. With an odd seed, as
// over RDMA, the library has a long message before its receive is known.
// RUN: env MPIR_CVAR_NOLOCAL=1 %in_layouts 2x1 %t
// RUN: env WEFT_NETWORK=simulated:1 UCX_RNDV_THRESH=64K MPIR_CVAR_NOLOCAL=1 \
// RUN:   %in_layouts 2x1 %t
// RUN: env WEFT_NETWORK=simulated:1 MPIR_CVAR_CH4_NETMOD=ofi \
// RUN:   MPIR_CVAR_NOLOCAL=1 %in_layouts 2x1 %t
// RUN: env WEFT_NETWORK=streams MPIR_CVAR_NOLOCAL=1 %in_layouts 2x1 %t

#include "scenarios.h"

#include <new>

constexpr int long_count = 100000;

static thread_local bool refuses;
void *operator new(std::size_t size) {
  if (refuses && size >= long_count)
    throw std::bad_alloc();
  return malloc(size);
}
void operator delete(void *memory) noexcept { free(memory); }
void operator delete(void *memory, std::size_t) noexcept { free(memory); }

template <class Call> static void fails_everywhere(Place me, Call call) {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Barrier(WORLD); // which opens the channel
  refuses = me.rank == 0;
  const int code = call();
  refuses = false;
  EXPECT_ERROR(code, me.rank == 0 ? MPI_ERR_NO_MEM : MPI_ERR_TRUNCATE);
  EXPECT_EQUAL(call(), MPI_SUCCESS);
}

static void send_fails_to_start(Place me) {
  int *values = make_ints(2L * long_count, me.rank);
  MPI_Datatype strided = MPI_DATATYPE_NULL;
  MPI_Type_vector(long_count, 1, 2, MPI_INT, &strided);
  MPI_Type_commit(&strided);
  fails_everywhere(me, [&] { return MPI_Bcast(values, 1, strided, 0, WORLD); });
  fails_everywhere(me, [&] {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibcast(values, 1, strided, 0, WORLD, &request);
    return MPI_Wait(&request, NO_STATUS);
  });
  EXPECT_EQUAL(values[2], 2);
  MPI_Type_free(&strided);
  free(values);
}

static void no_room_for_a_copy(Place me) {
  int *values = make_ints(2L * long_count, me.rank);
  fails_everywhere(me, [&] {
    return MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, values, long_count, MPI_INT,
                        WORLD);
  });
  free(values);
}

SCENARIOS(send_fails_to_start, no_room_for_a_copy)
