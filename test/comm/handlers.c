// Each error reaches the right handler of the right rank, once, also when MPICH
// raises it.
//
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "2x2" %t

#include "Inputs/members.h"

#include <ompx_mpi.h>

static _Thread_local struct {
  int calls, error_class;
  MPI_Comm comm;
} heard;

static void record(MPI_Comm *comm, int *code, ...) {
  ++heard.calls;
  heard.comm = *comm;
  heard.error_class = class_of(*code);
}

#define EXPECT_HEARD(call, expected_class, on)                                 \
  do {                                                                         \
    heard.calls = 0;                                                           \
    EXPECT_ERROR(call, expected_class);                                        \
    EXPECT_EQUAL(heard.calls, 1);                                              \
    EXPECT_EQUAL(heard.error_class, expected_class);                           \
    EXPECT_EQUAL(heard.comm, on);                                              \
  } while (0)

static MPI_Errhandler handler_of(MPI_Comm comm) {
  MPI_Errhandler handler;
  MPI_Comm_get_errhandler(comm, &handler);
  return handler;
}

static int mentions(int code, const char *words) {
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(code, text, &length);
  return strstr(text, words) != NULL;
}

static int bad_send(MPI_Comm comm) {
  return MPI_Send(NULL, 0, MPI_INT, 9, 0, comm);
}

static void without_an_object(MPI_Comm expected) {
  int value = 0;
  MPI_Comm copy;
  EXPECT_HEARD(MPI_Type_size(MPI_DATATYPE_NULL, &value), MPI_ERR_TYPE,
               expected);
  EXPECT_HEARD(MPI_Info_set(MPI_INFO_NULL, "key", "value"), MPI_ERR_ARG,
               expected);
  EXPECT_HEARD(MPI_Comm_rank(MPI_COMM_NULL, &value), MPI_ERR_COMM, expected);
  EXPECT_HEARD(MPI_Group_size(MPI_GROUP_NULL, &value), MPI_ERR_GROUP, expected);
  EXPECT_HEARD(MPI_Win_fence(0, MPI_WIN_NULL), MPI_ERR_WIN, expected);
  MPI_Comm_dup(MPI_COMM_SELF, &copy);
  const MPI_Comm stale = copy;
  MPI_Comm_free(&copy);
  EXPECT_HEARD(bad_send(stale), MPI_ERR_COMM, expected);
}

static void in_a_rank(MPI_Errhandler recorder) {
  const int code = bad_send(MPI_COMM_WORLD);
  EXPECT_EQUAL(class_of(code), MPI_ERR_RANK);
  EXPECT_EQUAL(mentions(code, "MPI_Send") &&
                   mentions(code, "destination 9 is outside 0..3"),
               1);
  EXPECT_EQUAL(handler_of(MPI_COMM_WORLD), MPI_ERRORS_RETURN);

  const int listens = rank_in(MPI_COMM_WORLD) % 2;
  if (listens)
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, recorder);
  MPI_Comm copy;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  if (listens) {
    EXPECT_HEARD(bad_send(copy), MPI_ERR_RANK, copy);
    EXPECT_HEARD(MPI_Send(&code, 1, MPI_DATATYPE_NULL, 0, 0, copy),
                 MPI_ERR_TYPE, copy);
    EXPECT_HEARD(MPI_Comm_set_info(copy, 12345), MPI_ERR_INFO, copy);
    without_an_object(MPI_COMM_WORLD);
    MPI_Comm_call_errhandler(copy, MPI_ERR_TAG);
    EXPECT_EQUAL(heard.error_class, MPI_ERR_TAG);
  } else {
    EXPECT_ERROR(bad_send(copy), MPI_ERR_RANK);
    EXPECT_EQUAL(heard.calls, 0);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, recorder);
    without_an_object(MPI_COMM_SELF);
  }
  EXPECT_MEMBERS(copy, 0, 1, 2, 3);
  MPI_Comm_free(&copy);
}

/* As in MPICH, a duplicate that inherited no handler takes the one that is set
 * later. */
static void duplicate_before_any_handler(void) {
  MPI_Comm early;
  MPI_Comm_dup(MPI_COMM_WORLD, &early);
  EXPECT_EQUAL(handler_of(early), MPI_ERRORS_ARE_FATAL);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  EXPECT_ERROR(bad_send(early), MPI_ERR_RANK);
}

int main(void) {
  MPI_Init(NULL, NULL);
#pragma omp parallel mpi num_threads(1)
  duplicate_before_any_handler();

  MPI_Errhandler recorder;
  MPI_Comm_create_errhandler(record, &recorder);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
#pragma omp parallel mpi
  {
    in_a_rank(recorder);
    report_rank_done();
  }

  /* The ranks' handlers outlive the user's handle, and have left the process's
   * alone. */
  MPI_Comm_set_errhandler(MPI_COMM_SELF, recorder);
  const MPI_Errhandler kept = recorder;
  MPI_Errhandler_free(&recorder);
  EXPECT_EQUAL(recorder, MPI_ERRHANDLER_NULL);
#pragma omp parallel mpi
  if (rank_in(MPI_COMM_WORLD) % 2)
    EXPECT_HEARD(bad_send(MPI_COMM_WORLD), MPI_ERR_RANK, MPI_COMM_WORLD);
  EXPECT_EQUAL(handler_of(MPI_COMM_WORLD), MPI_ERRORS_RETURN);
  EXPECT_EQUAL(handler_of(MPI_COMM_SELF), kept);
  without_an_object(MPI_COMM_SELF);
  MPI_Comm alone;
  MPI_Comm_dup(MPI_COMM_SELF, &alone);
  EXPECT_EQUAL(handler_of(alone), kept);
  EXPECT_HEARD(bad_send(alone), MPI_ERR_RANK, alone);
  MPI_Comm_free(&alone);

  return finish_job();
}
