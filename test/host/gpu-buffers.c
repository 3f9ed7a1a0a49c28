// On a library that takes GPU buffers, Weft's ranks say that they do not, and
// refuse them. A mapping without access stands for device memory, as with CUDA.
// RUN: %mpicc -DGPU_LIBRARY -shared -fPIC -Wl,--no-as-needed %s -o %t.so
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x2 2x1" env LD_PRELOAD=%t.so %t

// An unchanged program hears no from its start. Its driver's name gives it
// away.
// RUN: mkdir -p %t.driver && %{cc} -shared -xc /dev/null -o %t.driver/libcuda.so
// RUN: %mpicc -DUNCHANGED %s -Wl,--no-as-needed %t.driver/libcuda.so -o %t.unchanged
// RUN: %weftrun --ranks-as-threads -n 1 -t 2 %t.unchanged | FileCheck %s
// RUN: env MPIR_CVAR_NOLOCAL=1 %weftrun --ranks-as-threads -n 2 -t 1 %t.unchanged | FileCheck %s
// CHECK: done on 2 ranks

#ifdef GPU_LIBRARY

// Weft finds the MPI library by the first name, and the rest in what this
// links. NOLINTBEGIN(readability-identifier-naming)
int MPIR_Dup_fn(void) { return 0; }
int PMPIX_Query_cuda_support(void) { return 1; }
int PMPIX_GPU_query_support(int kind, int *yes) { return *yes = 1, kind; }
// NOLINTEND(readability-identifier-naming)

#else

#include "scenarios.h"

#include <sys/mman.h>

static void expect_support(int expected) {
  int yes = -1;
  MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &yes);
  EXPECT_EQUAL(yes, expected);
  EXPECT_EQUAL(MPIX_Query_cuda_support(), expected);
}

static void expect_refusal(int code) {
  char text[MPI_MAX_ERROR_STRING];
  int length;
  MPI_Error_string(code, text, &length);
  MPI_Error_class(code, &code);
  EXPECT_EQUAL(code, MPI_ERR_BUFFER);
  EXPECT(strstr(text, "GPU") != NULL);
}

static void refuse_device_memory(Place me) {
  int *device = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int host = 1;
  MPI_Request request;
  MPI_Win window;
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  expect_support(0);
  expect_refusal(MPI_Send(device, 1, MPI_INT, me.next, 0, WORLD));
  expect_refusal(MPI_Irecv(device, 1024, MPI_INT, me.next, 0, WORLD, &request));
  expect_refusal(MPI_Bcast(device, 1, MPI_INT, 0, WORLD));
  expect_refusal(MPI_Allreduce(&host, device, 1, MPI_INT, MPI_SUM, WORLD));
  expect_refusal(MPI_Win_create(device, 4, 1, MPI_INFO_NULL, WORLD, &window));
  expect_refusal(MPI_Comm_attach_buffer(WORLD, device, 4096));
  int position = 0;
  expect_refusal(MPI_Pack(&host, 1, MPI_INT, device, 4, &position, WORLD));
  expect_refusal(MPI_Unpack(device, 4, &position, &host, 1, MPI_INT, WORLD));

  static int lower;
  const MPI_Aint addresses[] = {(MPI_Aint)&lower, (MPI_Aint)device};
  MPI_Datatype both;
  MPI_Type_create_hindexed_block(2, 1, addresses, MPI_INT, &both);
  MPI_Type_commit(&both);
  expect_refusal(MPI_Send(MPI_BOTTOM, 1, both, me.next, 0, WORLD));
  MPI_Type_free(&both);

  MPI_Win_create(&host, 4, 1, MPI_INFO_NULL, WORLD, &window);
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  MPI_Win_lock_all(0, window);
  expect_refusal(MPI_Put(device, 1, MPI_INT, me.rank, 0, 1, MPI_INT, window));
  expect_refusal(MPI_Get(device, 1, MPI_INT, me.next, 0, 1, MPI_INT, window));
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);

  MPI_Allreduce(MPI_IN_PLACE, &host, 1, MPI_INT, MPI_SUM, WORLD);
  EXPECT_EQUAL(host, me.size);
  munmap(device, 4096);
}

int main(void) {
#ifdef UNCHANGED
  expect_support(0);
  MPI_Init(NULL, NULL);
#else
  MPI_Init(NULL, NULL);
  expect_support(1);
#endif
  Scenario *const scenario = refuse_device_memory;
  return run_scenarios(&scenario, 1);
}

#endif
