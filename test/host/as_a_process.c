// Under --ranks-as-threads, each rank has its own error classes, datatype
// attributes and names, and sessions. It prints what a process of MPICH prints.
//
// UNSUPPORTED: sanitize-address, sanitize-thread
// RUN: %weftcc --ranks-as-threads %s -o %t.weft
// RUN: %mpicc %s -o %t.mpich
// RUN: %mpiexec -n 4 %t.mpich | sort > %t.expected
// RUN: %weftrun -n 2 -t 2 %t.weft | sort | diff %t.expected -
// RUN: FileCheck %s < %t.expected
// CHECK: 3: mpi://WORLD: rank 3 of 4, sum 6
// CHECK: 3: text: of rank 3

#include "queries.h"

#include <string.h>

static int me;

#define SAY(format, ...) dprintf(1, "%d: " format "\n", me, __VA_ARGS__)

static void error_classes(void) {
  // More than one process's table could hold for two ranks.
  int error_class = 0, code, length, found, *last;
  for (int i = 0; i < 100; ++i)
    MPI_Add_error_class(&error_class);
  MPI_Add_error_code(error_class, &code);
  char text[MPI_MAX_ERROR_STRING];
  snprintf(text, sizeof text, "of rank %d", me);
  MPI_Add_error_string(code, text);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Error_string(code, text, &length);
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, (void *)&last, &found);
  SAY("text: %s", text);
  SAY("class %#x, code %#x in %#x, last %#x", error_class, code, class_of(code),
      *last);
  SAY("class in use: %d", class_of(MPI_Remove_error_class(error_class)));
  MPI_Remove_error_string(code);
  MPI_Remove_error_code(code);
  SAY("class unused: %d", MPI_Remove_error_class(error_class));
  MPI_Add_error_class(&error_class);
  SAY("next class %#x", error_class);
}

static int copy_value(MPI_Datatype type, int keyval, void *state, void *value,
                      void *copy, int *keep) {
  (void)type, (void)keyval, (void)state;
  SAY("copies the value of rank %d", *(int *)value);
  *(void **)copy = value;
  *keep = 1;
  return MPI_SUCCESS;
}

static int delete_value(MPI_Datatype type, int keyval, void *value,
                        void *state) {
  (void)keyval, (void)state;
  SAY("deletes the value of rank %d from %s", *(int *)value,
      type == MPI_INT ? "MPI_INT" : "its duplicate");
  return MPI_SUCCESS;
}

static void predefined_types(void) {
  char name[MPI_MAX_OBJECT_NAME];
  int keyval, length;
  snprintf(name, sizeof name, "int of %d", me);
  MPI_Type_set_name(MPI_INT, name);
  MPI_Type_create_keyval(copy_value, delete_value, &keyval, NULL);
  MPI_Type_set_attr(MPI_INT, keyval, &me);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Datatype copy;
  MPI_Type_dup(MPI_INT, &copy);
  MPI_Type_free(&copy);
  MPI_Type_get_name(MPI_INT, name, &length);
  SAY("name: %s", name);
}

static const char *value_of(MPI_Info info, const char *key) {
  static char value[100];
  int length = sizeof value, found = 0;
  MPI_Info_get_string(info, key, &length, value, &found);
  return found ? value : "none";
}

static void use_process_set(MPI_Session session, const char *name) {
  MPI_Info info;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Session_get_pset_info(session, name, &info);
  SAY("%s has size %s", name, value_of(info, "mpi_size"));
  MPI_Info_free(&info);
  MPI_Group_from_session_pset(session, name, &group);
  MPI_Comm_create_from_group(group, name, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL,
                             &comm);
  int rank = rank_in(comm), sum = 0;
  MPI_Bsend(&rank, 1, MPI_INT, rank, 0, comm);
  MPI_Recv(&rank, 1, MPI_INT, rank, 0, comm, MPI_STATUS_IGNORE);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm);
  SAY("%s: rank %d of %d, sum %d", name, rank, size_of(comm), sum);
  MPI_Comm_free(&comm);
  MPI_Group_free(&group);
}

// NOLINTNEXTLINE(readability-non-const-parameter)
static void on_session_error(MPI_Session *session, int *code, ...) {
  (void)session;
  SAY("the session's handler hears of class %d", class_of(*code));
}

static void use_session(MPI_Session session) {
  static char buffer[1000];
  MPI_Session_attach_buffer(session, buffer, sizeof buffer);
  for (int set = 0; set < 2; ++set) {
    char name[MPI_MAX_PSET_NAME_LEN];
    int length = 0;
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, set, &length, name);
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, set, &length, name);
    use_process_set(session, name);
  }
  MPI_Group group;
  MPI_Errhandler handler;
  SAY("unknown set: %d",
      class_of(MPI_Group_from_session_pset(session, "mpi://NONE", &group)));
  MPI_Session_create_errhandler(on_session_error, &handler);
  MPI_Session_set_errhandler(session, handler);
  MPI_Errhandler_free(&handler);
  MPI_Session_call_errhandler(session, MPI_ERR_TAG);
}

int main(void) {
  MPI_Session session;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
  MPI_Init(NULL, NULL);
  me = rank_in(MPI_COMM_WORLD);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  SAY("maxprocs: %s", value_of(MPI_INFO_ENV, "maxprocs"));
  error_classes();
  predefined_types();
  use_session(session);
  MPI_Session_finalize(&session);
  MPI_Finalize();
}
