// Where the standard leaves a choice, or MPICH is more lenient than it, Weft
// does what MPICH does. Each rank notes what it sees, and the notes must be the
// same on both. docs/conformance.md lists the differences that are left out.
//
// RUN: %mpicc %s -o %t.processes
// RUN: %weftcc %s -o %t.threads
// RUN: %weftcc --ranks-as-threads -DUNCHANGED %s -o %t.unchanged
// RUN: %mpicc -DUNCHANGED %s -o %t.unchanged-processes
// DEFINE: %{on_mpich} = env MPIR_CVAR_CH4_PROGRESS_THROTTLE=1 \
// DEFINE:   MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT=8 %mpiexec -n 4
// RUN: rm -rf %t && mkdir -p %t/{mpich,1x4,2x2,unchanged-mpich,unchanged}
// RUN: cd %t/mpich && %{on_mpich} %t.processes | grep 'done on 4 ranks'
// RUN: cd %t/1x4 && %in_layouts 1x4 %t.threads && diff -r %t/mpich .
// RUN: cd %t/2x2 && %in_layouts 2x2 %t.threads && diff -r %t/mpich .
//
// RUN: export MPIR_CVAR_COLL_ALIAS_CHECK=0
// RUN: cd %t/unchanged-mpich && %{on_mpich} %t.unchanged-processes
// RUN: cd %t/unchanged && %weftrun -n 2 -t 2 %t.unchanged
// RUN: diff -r %t/unchanged-mpich . && grep 'aliased 6' 3

#include "queries.h"

#include <stdint.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define NO_STATUS MPI_STATUS_IGNORE
#define NO_TYPE MPI_DATATYPE_NULL

static _Thread_local FILE *notes;
static _Thread_local int rank, size, next, previous;

static void note_values(const char *label, const long *values, size_t count) {
  fputs(label, notes);
  for (size_t index = 0; index < count; ++index)
    fprintf(notes, " %ld", values[index]);
  fputc('\n', notes);
  fflush(notes);
}

#define NOTE(label, ...)                                                                           \
  note_values(label, (long[]){__VA_ARGS__}, sizeof((long[]){__VA_ARGS__}) / sizeof(long))
#define TRY(call) NOTE(#call, class_of(call))

static void note_info(MPI_Info info, const char *key) {
  char value[200] = "(none)";
  int length = sizeof value, found;
  MPI_Info_get_string(info, key, &length, value, &found);
  fprintf(notes, "%s = %s\n", key, value);
}

static MPI_Info info_with(const char *key, const char *value) {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, key, value);
  return info;
}

static void empty_messages(void) {
  MPI_Datatype uncommitted;
  MPI_Type_vector(2, 1, 2, MPI_INT, &uncommitted);
  const MPI_Datatype types[] = {NO_TYPE, uncommitted};
  for (int index = 0; index < 2; ++index) {
    const MPI_Datatype type = types[index];
    MPI_Request requests[2];
    MPI_Message message;
    MPI_Status status;
    TRY(MPI_Issend(NULL, 0, type, next, 1, WORLD, &requests[0]));
    TRY(MPI_Recv(NULL, 0, type, MPI_ANY_SOURCE, 1, WORLD, &status));
    NOTE("source", status.MPI_SOURCE);
    MPI_Wait(&requests[0], NO_STATUS);
    TRY(MPI_Sendrecv(NULL, 0, type, next, 2, NULL, 0, type, previous, 2, WORLD, NO_STATUS));
    TRY(MPI_Send(NULL, 0, type, next, 3, WORLD));
    MPI_Mprobe(previous, 3, WORLD, &message, NO_STATUS);
    TRY(MPI_Mrecv(NULL, 0, type, &message, NO_STATUS));
    TRY(MPI_Bcast(NULL, 0, type, 0, WORLD));
    TRY(MPI_Ibcast(NULL, 0, type, 0, WORLD, &requests[0]));
    MPI_Wait(&requests[0], NO_STATUS);
    TRY(MPI_Send(&index, 1, type, MPI_PROC_NULL, 0, WORLD));
  }
  const int ones[] = {1, 1, 1, 1}, at[] = {0, 1, 2, 3};
  int got[4];
  TRY(MPI_Allgatherv(&rank, 1, MPI_INT, got, ones, at, NO_TYPE, WORLD));
  MPI_Type_free(&uncommitted);
}

// Which fields a call writes, in a status that holds other values.
static MPI_Status *marked(MPI_Status *statuses, int count) {
  memset(statuses, 0x5a, count * sizeof *statuses);
  return statuses;
}

static void note_statuses(const char *label, MPI_Status *statuses, int count) {
  for (MPI_Status *it = statuses; it < statuses + count; ++it) {
    MPI_Count bytes;
    int cancelled;
    MPI_Get_elements_x(it, MPI_BYTE, &bytes);
    MPI_Test_cancelled(it, &cancelled);
    NOTE(label, it->MPI_SOURCE, it->MPI_TAG, it->MPI_ERROR, bytes, cancelled);
  }
}

enum { Kinds = 8 };

// A request of each kind, all complete.
static void start_kinds(MPI_Request *requests, int *got) {
  MPI_Irecv(got, 2, MPI_INT, MPI_ANY_SOURCE, 4, WORLD, &requests[0]);
  MPI_Issend(&rank, 1, MPI_INT, next, 4, WORLD, &requests[1]);
  MPI_Isend(&rank, 1, MPI_INT, MPI_PROC_NULL, 4, WORLD, &requests[2]);
  MPI_Irecv(got, 1, MPI_INT, MPI_PROC_NULL, 4, WORLD, &requests[3]);
  requests[4] = MPI_REQUEST_NULL;
  MPI_Recv_init(got, 1, MPI_INT, next, 5, WORLD, &requests[5]);
  MPI_Send_init(got, 1, MPI_INT, MPI_PROC_NULL, 5, WORLD, &requests[6]);
  MPI_Recv_init(got, 1, MPI_INT, MPI_PROC_NULL, 5, WORLD, &requests[7]);
#ifdef UNCHANGED
  MPI_Startall(2, &requests[6]);
#endif
  for (int index = 0; index < 2; ++index)
    for (int done = 0; !done;)
      MPI_Request_get_status(requests[index], &done, NO_STATUS);
}

static void status_fields(void) {
  MPI_Request requests[Kinds];
  MPI_Status statuses[Kinds];
  int got[2], indices[Kinds], count, flag;
  for (int way = 0; way < 7; ++way) {
    start_kinds(requests, got);
    marked(statuses, Kinds);
    if (way == 0)
      MPI_Waitall(Kinds, requests, statuses);
    if (way == 1)
      MPI_Testall(Kinds, requests, &flag, statuses);
    if (way == 2 || way == 3) {
      (way == 2 ? MPI_Waitsome : MPI_Testsome)(Kinds, requests, &count, indices, statuses);
      NOTE("some", count, indices[0], indices[count - 1]);
    }
    for (int index = 0; index < Kinds; ++index) {
      if (way == 4)
        MPI_Wait(&requests[index], &statuses[index]);
      if (way == 5)
        MPI_Waitany(Kinds, requests, &count, &statuses[index]);
      if (way == 6)
        MPI_Testany(Kinds, requests, &count, &flag, &statuses[index]);
      if (way > 4)
        NOTE("any", count);
    }
    NOTE("way", way);
    note_statuses("  status", statuses, Kinds);
    for (int index = 5; index < Kinds; ++index)
      MPI_Request_free(&requests[index]);
    MPI_Barrier(WORLD);
  }
  MPI_Send(&rank, 1, MPI_INT, next, 6, WORLD);
  MPI_Probe(previous, 6, WORLD, marked(statuses, 3));
  MPI_Recv(got, 1, MPI_INT, previous, 6, WORLD, &statuses[1]);
  MPI_Sendrecv(&rank, 1, MPI_INT, next, 6, got, 1, MPI_INT, previous, 6, WORLD, &statuses[2]);
  note_statuses("blocking", statuses, 3);

  MPI_Send(indices, 2, MPI_INT, next, 7, WORLD);
  TRY(MPI_Recv(got, 1, MPI_INT, previous, 7, WORLD, marked(statuses, 1)));
  note_statuses("truncated", statuses, 1);
}

static void requests(void) {
  MPI_Request request;
  MPI_Status status;
  MPI_Comm comm;
  int got = -1, flag;
  MPI_Comm_dup(WORLD, &comm);
  MPI_Ibarrier(comm, &request);
  TRY(MPI_Request_free(&request));
  MPI_Ibarrier(comm, &request);
  MPI_Wait(&request, NO_STATUS);

  MPI_Recv_init(&got, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request);
  TRY(MPI_Cancel(&request));
  MPI_Start(&request);
  TRY(MPI_Start(&request));
  TRY(MPI_Cancel(&request));
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &flag);
  NOTE("cancelled", flag);
  MPI_Request_free(&request);
  TRY(MPI_Request_free(&request));
  TRY(MPI_Cancel(&request));
  MPI_Barrier(comm);

  MPI_Info info = info_with("mpi_assert_no_any_source", "true");
  MPI_Info_set(info, "mpi_assert_no_any_tag", "1");
  MPI_Comm_set_info(comm, info);
  MPI_Info_free(&info);
  MPI_Comm_get_info(comm, &info);
  note_info(info, "mpi_assert_no_any_tag");
  MPI_Info_free(&info);
  TRY(MPI_Sendrecv(&rank, 1, MPI_INT, next, 0, &got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm,
                   NO_STATUS));
  MPI_Comm_free(&comm);

  void *buffer = &flag;
  TRY(MPI_Buffer_detach(&buffer, &flag));
  NOTE("no buffer", buffer == NULL, flag);
  TRY(MPI_Bsend(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD));
  TRY(MPI_Buffer_flush());
  TRY(MPI_Startall(0, &request));
}

static void collectives(void) {
  MPI_Datatype every_other;
  int same = -1, data[8] = {7, rank, 7};
  MPI_Type_vector(2, 1, 2, MPI_INT, &every_other);
  MPI_Type_commit(&every_other);
  TRY(MPI_Allreduce(data, &same, 1, every_other, MPIX_EQUAL, WORLD));
  NOTE("equal", same);
  data[1] = rank == 3;
  TRY(MPI_Allreduce(data, &same, 3, MPI_INT, MPIX_EQUAL, WORLD));
  NOTE("equal", same);
  for (int count = 1; count <= 2; ++count) {
    same = -1;
    TRY(MPI_Reduce(data, &same, count, MPI_INT, MPIX_EQUAL, 2, WORLD));
    NOTE("equal", same);
  }
  TRY(MPI_Allreduce(data, data + 4, 1, every_other, MPI_SUM, WORLD));
  MPI_Type_free(&every_other);

  // One array for both sides, in which a rank's own block stays where it is.
  const int ones[] = {1, 1, 1, 1}, also_ones[] = {1, 1, 1, 1};
  int sent[] = {0, 1, 2, 3}, received[] = {4, 5, 6, 7};
  for (int index = 0; index < 8; ++index)
    data[index] = 10 * rank + index;
  received[rank] = rank;
  TRY(MPI_Alltoallv(data, ones, sent, MPI_INT, data, also_ones, received, MPI_INT, WORLD));
  NOTE("one array", data[4], data[5], data[6], data[7]);

  char name[8] = "", names[4][8] = {""};
  snprintf(name, sizeof name, "%.*s", rank + 1, "abcd");
  TRY(MPI_Allgather(name, rank + 2, MPI_CHAR, names, 8, MPI_CHAR, WORLD));
  fprintf(notes, "%s %s %s %s\n", names[0], names[1], names[2], names[3]);

  // An error, unless MPIR_CVAR_COLL_ALIAS_CHECK is 0.
  same = rank;
  TRY(MPI_Allreduce(&same, &same, 1, MPI_INT, MPI_SUM, WORLD));
  NOTE("aliased", same);
}

static _Thread_local int shortest;

static void note_length(void *in, void *inout, int *count, MPI_Datatype *type) {
  shortest = *count < shortest ? *count : shortest;
}

// An operator that merges two sorted lists, say, needs them whole.
static void whole_operands(void) {
  enum { Count = 80000 };
  int *data = calloc(2 * Count, sizeof(int));
  MPI_Request request;
  MPI_Comm comm;
  MPI_Op op;
  for (int commutes = 0; commutes < 2; ++commutes) {
    shortest = Count;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Op_create(note_length, commutes, &op);
    MPI_Allreduce(data, data + Count, Count, MPI_INT, op, comm);
    MPI_Reduce(data, data + Count, Count, MPI_INT, op, 1, comm);
    MPI_Scan(data, data + Count, Count, MPI_INT, op, comm);
    MPI_Iallreduce(data, data + Count, Count, MPI_INT, op, comm, &request);
    MPI_Wait(&request, NO_STATUS);
    NOTE("shortest operand", shortest);
    MPI_Op_free(&op);
    MPI_Comm_free(&comm);
  }
  free(data);
}

static void topologies(void) {
  MPI_Comm comm, part;
  int got[3] = {-1, -1, -1}, out[3] = {10 * rank, 10 * rank + 1};
  const int sides[] = {rank > 0 ? previous : MPI_PROC_NULL, rank < size - 1 ? next : MPI_PROC_NULL};
  const int weights[] = {-1, 2};
  TRY(MPI_Dist_graph_create_adjacent(WORLD, 2, sides, weights, 2, sides, weights, MPI_INFO_NULL, 1,
                                     &comm));
  TRY(MPI_Neighbor_alltoall(out, 1, MPI_INT, got, 1, MPI_INT, comm));
  NOTE("open ends", got[0], got[1]);
  TRY(MPI_Neighbor_allgather(NULL, 0, NO_TYPE, NULL, 0, NO_TYPE, comm));
  MPI_Comm_free(&comm);

  const int twice[] = {rank ^ 1, rank ^ 1}, ends[] = {2, 4, 6, 8};
  MPI_Dist_graph_create_adjacent(WORLD, 2, twice, MPI_UNWEIGHTED, 2, twice, MPI_UNWEIGHTED,
                                 MPI_INFO_NULL, 0, &comm);
  MPI_Graph_create(WORLD, 4, ends, (int[]){1, 1, 0, 0, 3, 3, 2, 2}, 0, &part);
  for (MPI_Comm *it = &comm; it != NULL; it = it == &comm ? &part : NULL) {
    MPI_Neighbor_alltoall(out, 1, MPI_INT, got, 1, MPI_INT, *it);
    NOTE("repeated neighbours", got[0], got[1]);
    MPI_Comm_free(it);
  }

  int extents[2], periods[2], coordinates[2], value;
  MPI_Cart_create(WORLD, 2, (int[]){2, 2}, (int[]){-1, 0}, 1, &comm);
  MPI_Cart_get(comm, 2, extents, periods, coordinates);
  NOTE("grid", periods[0], periods[1], coordinates[0], coordinates[1]);
  TRY(MPI_Cart_rank(comm, (int[]){-3, 1}, &value));
  NOTE("wrapped", value);
  TRY(MPI_Cart_rank(comm, (int[]){0, 2}, &value));
  TRY(MPI_Cart_shift(comm, 2, 1, &value, &value));
  TRY(MPI_Cart_coords(comm, 4, 2, coordinates));
  TRY(MPI_Graph_neighbors_count(comm, 0, &value));
  MPI_Cart_sub(comm, (int[]){0, 0}, &part);
  MPI_Cartdim_get(part, &value);
  NOTE("no dimensions", size_of(part), value);
  MPI_Comm_free(&part);
  MPI_Comm_free(&comm);
  TRY(MPI_Cart_create(WORLD, 1, (int[]){5}, periods, 0, &comm));
}

static int note_copy(MPI_Comm comm, int key, void *state, void *in, void *out, int *flag) {
  NOTE("copied", (intptr_t)in);
  *(void **)out = in;
  *flag = 1;
  return MPI_SUCCESS;
}

static int note_deletion(MPI_Comm comm, int key, void *value, void *state) {
  NOTE("deleted", (intptr_t)value);
  return MPI_SUCCESS;
}

static void attributes(void) {
  MPI_Comm comm, copy;
  int keys[4], flag, *value;
  MPI_Comm_dup(WORLD, &comm);
  for (int index = 0; index < 4; ++index)
    MPI_Comm_create_keyval(note_copy, note_deletion, &keys[index], NULL);
  const intptr_t order[] = {1, 2, 0, 2};
  for (int index = 0; index < 4; ++index)
    MPI_Comm_set_attr(comm, keys[order[index]], (void *)order[index]);
  TRY(MPI_Comm_delete_attr(comm, keys[3]));
  TRY(MPI_Comm_set_attr(comm, MPI_TAG_UB, NULL));
  TRY(MPI_Comm_get_attr(comm, MPI_KEYVAL_INVALID, &value, &flag));
  MPI_Comm_dup(comm, &copy);
  const int predefined[] = {MPI_TAG_UB, MPI_HOST, MPI_IO, MPI_WTIME_IS_GLOBAL, MPI_APPNUM};
  for (int index = 0; index < 5; ++index) {
    MPI_Comm_get_attr(copy, predefined[index], &value, &flag);
    NOTE("predefined", flag, flag ? *value : 0);
  }
  MPI_Comm_free(&copy);
  MPI_Comm_free(&comm);
  for (int index = 0; index < 4; ++index)
    MPI_Comm_free_keyval(&keys[index]);
}

static void communicators(void) {
  MPI_Comm half, inter, merged;
  MPI_Group all, group;
  int value = -1;
  char name[MPI_MAX_OBJECT_NAME], tag[2 * MPI_MAX_STRINGTAG_LEN] = "";
  TRY(MPI_Comm_remote_size(WORLD, &value));
  NOTE("remote size", value);
  MPI_Comm_split(WORLD, -5 - rank % 2, -rank, &half);
  MPI_Comm_set_name(half, " spaces ");
  MPI_Comm_get_name(half, name, &value);
  NOTE(name, value, rank_in(half));
  MPI_Intercomm_create(half, 0, WORLD, 3 - rank % 2, 0, &inter);
  MPI_Intercomm_merge(inter, 1, &merged);
  NOTE("a tie", rank_in(merged));
  MPI_Comm_free(&merged);
  MPI_Comm_free(&inter);
  MPI_Comm_free(&half);

  MPI_Comm_group(WORLD, &all);
  memset(tag, 'x', sizeof tag - 1);
  TRY(MPI_Comm_create_from_group(all, tag, MPI_INFO_NULL, MPI_ERRORS_RETURN, &half));
  MPI_Comm_free(&half);
  MPI_Comm_create(WORLD, MPI_GROUP_EMPTY, &half);
  MPI_Comm_create_group(WORLD, MPI_GROUP_EMPTY, 0, &inter);
  NOTE("empty", half == MPI_COMM_NULL, inter == MPI_COMM_NULL);
  MPI_Group_difference(all, all, &group);
  NOTE("empty", group == MPI_GROUP_EMPTY);
  TRY(MPI_Group_free(&group));
  TRY(MPI_Group_incl(all, 1, (int[]){4}, &group));
  TRY(MPI_Group_range_incl(all, 1, (int[][3]){{0, 4, 1}}, &group));
  TRY(MPI_Group_range_incl(all, 1, (int[][3]){{0, 3, 0}}, &group));
  TRY(MPI_Group_range_excl(all, 1, (int[][3]){{1, 4, 2}}, &group));
  MPI_Group_free(&group);
  MPI_Group_free(&all);
  TRY(MPIX_Comm_get_failed(WORLD, &group));
  NOTE("failed", group == MPI_GROUP_EMPTY);
}

static void streams(void) {
  MPI_Comm comm;
  MPI_Request request;
  int got = -1;
  TRY(MPIX_Stream_comm_create(WORLD, MPIX_STREAM_NULL, &comm));
  MPI_Irecv(&got, 1, MPI_INT, previous, 0, comm, &request);
  MPI_Send(&rank, 1, MPI_INT, next, 0, comm);
  while (!MPIX_Request_is_complete(request))
    MPIX_Stream_progress(MPIX_STREAM_NULL);
  NOTE("on a stream", got);
  MPI_Wait(&request, NO_STATUS);
  MPI_Comm_free(&comm);
}

static void windows(void) {
  MPI_Win win;
  MPI_Errhandler handler;
  int cells[4] = {0}, got[4] = {0}, key;
  MPI_Win_create(cells, sizeof cells, sizeof(int), MPI_INFO_NULL, WORLD, &win);
  // Without a handler of its own, a window has that of MPI_COMM_WORLD.
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
  TRY(MPI_Win_set_attr(win, key, cells));
  MPI_Comm_free_keyval(&key);
  MPI_Win_get_errhandler(win, &handler);
  NOTE("handler", handler == MPI_ERRORS_ARE_FATAL);
  TRY(MPI_Put(got, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, win));
  TRY(MPI_Put(got, 0, MPI_INT, next, 0, 0, MPI_INT, win));
  TRY(MPI_Put(got, 1, MPI_INT, next, 0, 1, MPI_INT, win));
  MPI_Win_fence(0, win);
  TRY(MPI_Put(&rank, 1, MPI_INT, next, 0, 2, MPI_INT, win));
  TRY(MPI_Get(got, 4, MPI_INT, next, 2, 1, MPI_INT, win));
  TRY(MPI_Put(got, 0, MPI_INT, next, 100, 0, MPI_INT, win));
  MPI_Win_fence(0, win);
  NOTE("cells", cells[0], cells[1]);
  TRY(MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win));
  TRY(MPI_Win_unlock(next, win));
  TRY(MPI_Win_free(&win));

  for (int round = 0; round < 3; ++round) {
    int *memory;
    MPI_Win_allocate(sizeof cells, 1, MPI_INFO_NULL, WORLD, &memory, &win);
    NOTE("fresh memory", memory[0], memory[3]);
    memset(memory, 1, sizeof cells);
    MPI_Win_free(&win);
  }

  MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
  TRY(MPI_Win_attach(win, got, 0));
  TRY(MPI_Win_attach(win, got, sizeof got));
  TRY(MPI_Win_detach(win, got));
  MPI_Win_free(&win);
}

static void sessions(void) {
  MPI_Session session;
  MPI_Group all, some, again;
  MPI_Comm comm, copy;
  MPI_Win win;
  MPI_File file;
  MPI_Info info = info_with("strict_finalize", "true");
  MPI_Info_set(info, "mpi_memory_alloc_kinds",
               "system,mpi:alloc_mem,cuda:dev,mpi:host,MPI:win_allocate");
  MPI_Session_init(info, MPI_ERRORS_RETURN, &session);
  MPI_Info_free(&info);
  MPI_Session_get_info(session, &info);
  note_info(info, "mpi_memory_alloc_kinds");
  note_info(info, "strict_finalize");
  MPI_Info_free(&info);

  // Only the session's handler returns errors.
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
  MPI_Comm_create_from_group(all, "choices", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  TRY(MPI_Group_incl(all, 1, &size, &some));
  MPI_Group_excl(all, 1, (int[]){0}, &some);
  MPI_Group_free(&all);
  TRY(MPI_Group_excl(some, 1, &size, &again));
  MPI_Group_free(&some);
  MPI_Comm_dup(comm, &copy);
  MPI_Comm_free(&comm);
  MPI_Comm_group(copy, &all);
  TRY(MPI_Group_size(all, NULL));
  MPI_Group_free(&all);

  MPI_Comm_get_info(copy, &info);
  note_info(info, "mpi_memory_alloc_kinds");
  MPI_Info_free(&info);
  MPI_Win_create_dynamic(MPI_INFO_NULL, copy, &win);
  MPI_Win_get_info(win, &info);
  note_info(info, "mpi_memory_alloc_kinds");
  MPI_Info_free(&info);
  MPI_Win_free(&win);
  MPI_File_open(copy, "file", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                MPI_INFO_NULL, &file);
  MPI_File_get_info(file, &info);
  note_info(info, "mpi_memory_alloc_kinds");
  MPI_Info_free(&info);
  MPI_File_close(&file);
  TRY(MPI_Session_finalize(&session));
  MPI_Comm_free(&copy);
  TRY(MPI_Session_finalize(&session));
}

static _Thread_local int handler_calls;

static void forgive(MPI_Comm *comm, int *code, ...) {
  ++handler_calls;
  *code = MPI_SUCCESS;
}

static void forgive_file(MPI_File *file, int *code, ...) { forgive(NULL, code); }

static void handlers(void) {
  MPI_Errhandler handler;
  MPI_File file;
  MPI_Group all;
  int value;
  // MPI_COMM_WORLD has no handler yet, so that of MPI_COMM_SELF applies.
  MPI_Comm_create_errhandler(forgive, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  TRY(MPI_Send(NULL, 0, MPI_INT, size, 0, WORLD));
  TRY(MPI_Type_size(NO_TYPE, &value));
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_group(WORLD, &all);
  TRY(MPI_Comm_create_from_group(all, "", MPI_INFO_NULL, handler, NULL));
  MPI_Group_free(&all);
  MPI_Errhandler_free(&handler);
  MPI_File_create_errhandler(forgive_file, &handler);
  MPI_File_set_errhandler(MPI_FILE_NULL, handler);
  TRY(MPI_File_open(WORLD, "absent", MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
  MPI_Errhandler_free(&handler);
  NOTE("handler calls", handler_calls);
}

static void look_at_everything(void) {
  char name[8];
  rank = rank_in(WORLD), size = size_of(WORLD);
  next = (rank + 1) % size, previous = (rank + size - 1) % size;
  snprintf(name, sizeof name, "%d", rank);
  EXPECT(size == 4 && (notes = fopen(name, "w")) != NULL);
  handlers();
  sessions();
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  void (*const parts[])(void) = {empty_messages, status_fields, requests,      collectives,
                                 topologies,     attributes,    communicators, whole_operands,
                                 streams,        windows};
  for (size_t index = 0; index < sizeof parts / sizeof *parts; ++index) {
    parts[index]();
    MPI_Barrier(WORLD);
  }
  fclose(notes);
  if (rank == 0)
    puts("done on 4 ranks");
}

int main(void) {
  MPI_Init(NULL, NULL);
#ifndef UNCHANGED
#pragma omp parallel mpi
#endif
  look_at_everything();
  MPI_Finalize();
}
