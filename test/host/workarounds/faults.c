// Each RUN line shows a fault of plain MPICH that Weft works around;
// docs/host.md lists them. Once one fails with every supported version, its
// workaround can go.
//
// RUN: %mpicc %s -o %t -pthread
// RUN: %run %t alloc-mem | FileCheck %s
// RUN: %run %t handler-under-lock | FileCheck %s
// RUN: %run %t handler-loses-code | FileCheck %s
// RUN: %run %t free-under-lock | FileCheck %s
// RUN: %run %t unguarded-table | FileCheck %s
// RUN: %run %t session-fixes-level | FileCheck %s
// RUN: %mpiexec -n 2 %t operator-on-any-thread | FileCheck %s
// CHECK: the fault is there

#include "queries.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

static int alloc_mem_hides_failure(void) {
  void *memory = NULL;
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  return MPI_Alloc_mem(1L << 60, MPI_INFO_NULL, (void *)&memory) == MPI_SUCCESS;
}

static atomic_int other_thread_returned;
static int other_thread_was_held;
static pthread_t other_thread;

// Whether a call that another thread makes meanwhile is held up.
static void try_from_another_thread(void *(*call)(void *)) {
  pthread_create(&other_thread, NULL, call, NULL);
  usleep(300000);
  other_thread_was_held = !other_thread_returned;
}

static void *ask_for_handler(void *unused) {
  MPI_Errhandler handler;
  MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
  other_thread_returned = 1;
  return unused;
}

// NOLINTNEXTLINE(readability-non-const-parameter)
static void on_error(MPI_Comm *comm, int *code, ...) {
  (void)comm, (void)code;
  try_from_another_thread(ask_for_handler);
}

static int raise_an_error(void) {
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(on_error, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  const int code = MPI_Send(NULL, 0, MPI_INT, 99, 0, MPI_COMM_WORLD);
  pthread_join(other_thread, NULL);
  return code;
}

static int handler_runs_under_lock(void) {
  raise_an_error();
  return other_thread_was_held;
}

static int handler_loses_code(void) { return raise_an_error() == MPI_SUCCESS; }

static int on_query(void *state, MPI_Status *status) {
  (void)state;
  return MPI_Status_set_cancelled(status, 0);
}

static int on_cancel(void *state, int complete) {
  (void)state, (void)complete;
  return MPI_SUCCESS;
}

static int on_free(void *call) {
  if (call != NULL)
    try_from_another_thread((void *(*)(void *))call);
  return MPI_SUCCESS;
}

static void *use_a_request(void *call_when_freed) {
  MPI_Request request;
  MPI_Grequest_start(on_query, on_free, on_cancel, call_when_freed, &request);
  MPI_Grequest_complete(request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  other_thread_returned = 1;
  return NULL;
}

static int free_runs_under_lock(void) {
  use_a_request((void *)use_a_request);
  pthread_join(other_thread, NULL);
  return other_thread_was_held;
}

static void *add_a_class(void *unused) {
  MPI_Add_error_class(&(int){0});
  other_thread_returned = 1;
  return unused;
}

static _Thread_local int pauses_in_malloc;

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void *__libc_malloc(size_t size);

void *malloc(size_t size) {
  if (pauses_in_malloc) {
    pauses_in_malloc = 0;
    try_from_another_thread(add_a_class);
  }
  return __libc_malloc(size);
}

// A second thread changes the table while the first is in the middle of that.
static int table_is_unguarded(void) {
  MPI_Add_error_class(&(int){0});
  pauses_in_malloc = 1;
  MPI_Add_error_class(&(int){0});
  pthread_join(other_thread, NULL);
  return !other_thread_was_held;
}

static int session_fixes_level(void) {
  int level = MPI_THREAD_MULTIPLE;
  MPI_Query_thread(&level);
  return level != MPI_THREAD_MULTIPLE;
}

static _Thread_local int is_other_thread;
static atomic_int operator_ran_there;

// NOLINTNEXTLINE(readability-non-const-parameter)
static void note_thread(void *in, void *inout, int *count, MPI_Datatype *type) {
  (void)in, (void)inout, (void)count, (void)type;
  operator_ran_there |= is_other_thread;
}

static void *probe_for_a_while(void *unused) {
  is_other_thread = 1;
  for (int i = 0; i < 10000 && !operator_ran_there; ++i, usleep(200))
    MPI_Iprobe(0, 0, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
  return unused;
}

static int operator_runs_on_any_thread(void) {
  MPI_Op op;
  MPI_Request request;
  int value = 0;
  MPI_Op_create(note_thread, 1, &op);
  if (rank_in(MPI_COMM_WORLD) == 1)
    usleep(100000);
  MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT, op, MPI_COMM_WORLD,
                 &request);
  if (rank_in(MPI_COMM_WORLD) == 0) {
    pthread_create(&other_thread, NULL, probe_for_a_while, NULL);
    pthread_join(other_thread, NULL);
  }
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return operator_ran_there;
}

int main(int argc, char **argv) {
  const struct {
    const char *name;
    int (*is_there)(void);
  } faults[] = {{"alloc-mem", alloc_mem_hides_failure},
                {"handler-under-lock", handler_runs_under_lock},
                {"handler-loses-code", handler_loses_code},
                {"free-under-lock", free_runs_under_lock},
                {"unguarded-table", table_is_unguarded},
                {"session-fixes-level", session_fixes_level},
                {"operator-on-any-thread", operator_runs_on_any_thread}};
  MPI_Session session = MPI_SESSION_NULL;
  if (strcmp(argv[1], "session-fixes-level") == 0)
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &(int){0});
  for (size_t i = 0; i < sizeof faults / sizeof *faults; ++i)
    if (strcmp(argv[1], faults[i].name) == 0 && faults[i].is_there())
      puts("the fault is there");
  if (session != MPI_SESSION_NULL)
    MPI_Session_finalize(&session);
  return MPI_Finalize();
}
