// Programs count on which calls wait for a late rank, also where the standard
// promises nothing. The table below must hold on plain MPICH and on Weft alike.
// It leaves out what changes with MPICH's choice of an algorithm.
//
// RUN: %mpicc %s -o %t.processes
// RUN: %weftcc %s -o %t.threads
// DEFINE: %{on_mpich} = env MPIR_CVAR_CH4_PROGRESS_THROTTLE=1 \
// DEFINE:   MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT=8 %mpiexec
// RUN: %{on_mpich} -n 2 %t.processes %t.board | grep 'done on 2 ranks'
// RUN: %{on_mpich} -n 5 %t.processes %t.board | grep 'done on 5 ranks'
// RUN: %in_layouts "1x2 1x5 3x2" %t.threads %t.board
//
// The check notices a call that waits too much, and one that waits too little.
// RUN: %mpicc %s %S/Inputs/faults/wrong_waits.c -o %t.faulty
// RUN: not %{on_mpich} -n 2 %t.faulty %t.board 0.2 | FileCheck %s
// CHECK-DAG: Win_set_info: rank 1 does not wait for rank 0
// CHECK-DAG: Comm_set_info: rank 1 waits for rank 0

#include "scenarios.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum { MostRanks = 8, Root = 0 };

// Who must wait for the late rank. The others must not, except where a rule
// says ...AT_LEAST.
typedef enum {
  ALL,
  NOBODY,
  ROOT_ONLY,             // for any late rank
  ALL_FOR_ROOT,          // and nobody for another rank
  ROOT_AT_LEAST,         // and nobody for the root
  ALL_FOR_ROOT_NOT_ROOT, // the root waits for nobody
  HIGHER_RANKS_AT_LEAST,
  NEXT_RANK,
} Rule;

typedef enum { LEAVES, WAITS, EITHER } Verdict;

static Verdict verdict_of(Rule rule, int rank, int late, int size) {
  switch (rule) {
  case ALL:
    return WAITS;
  case NOBODY:
    return LEAVES;
  case ROOT_ONLY:
    return rank == Root ? WAITS : LEAVES;
  case ALL_FOR_ROOT:
    return late == Root ? WAITS : LEAVES;
  case ROOT_AT_LEAST:
    return rank == Root ? WAITS : late == Root ? LEAVES : EITHER;
  case ALL_FOR_ROOT_NOT_ROOT:
    return late == Root ? WAITS : rank == Root ? LEAVES : EITHER;
  case HIGHER_RANKS_AT_LEAST:
    return rank > late ? WAITS : EITHER;
  case NEXT_RANK:
    return rank == (late + 1) % size ? WAITS : LEAVES;
  }
  return EITHER;
}

// In a file that all ranks map: the last trial that each has entered and left.
static struct {
  atomic_int entered[MostRanks], left[MostRanks];
} *board;
static double patience = 30; // seconds for a rank that must leave
static atomic_int failures;

static _Thread_local struct {
  Place me;
  int trial, late;
} this;

// The late rank polls meanwhile, so that only its absence from the call counts.
static int reaches_trial(const atomic_int *mark, double seconds) {
  for (const double end = MPI_Wtime() + seconds; *mark != this.trial && MPI_Wtime() < end;
       usleep(200)) {
    int found;
    MPI_Iprobe(MPI_ANY_SOURCE, 1, WORLD, &found, NO_STATUS);
  }
  return *mark == this.trial;
}

static void begin_trial(const char *name, Rule rule) {
  const int size = this.me.size;
  MPI_Barrier(WORLD);
  board->entered[this.me.rank] = ++this.trial;
  if (this.me.rank != this.late)
    return;
  for (int rank = 0; rank < size; ++rank)
    EXPECT(reaches_trial(&board->entered[rank], 60));
  if (rule != NOBODY)
    reaches_trial(&board->left[this.late], 0.008); // time to leave too early
  for (int rank = 0; rank < size; ++rank) {
    const Verdict verdict = verdict_of(rule, rank, this.late, size);
    if (rank == this.late || verdict == EITHER ||
        reaches_trial(&board->left[rank], verdict == LEAVES ? patience : 0) == (verdict == LEAVES))
      continue;
    printf("%s: rank %d %s for rank %d\n", name, rank,
           verdict == LEAVES ? "waits" : "does not wait", this.late);
    ++failures;
  }
}

#define TRIAL(name, rule, ...)                                                                     \
  (begin_trial(name, rule), (__VA_ARGS__), board->left[this.me.rank] = this.trial)
#define CALL(rule, name, ...) TRIAL(#name, rule, MPI_##name(__VA_ARGS__))
// A nonblocking call never waits. The rule is for its request.
#define REQUEST(rule, name, ...)                                                                   \
  do {                                                                                             \
    MPI_Request request;                                                                           \
    CALL(NOBODY, name, __VA_ARGS__, &request);                                                     \
    MPI_Wait(&request, NO_STATUS);                                                                 \
    TRIAL(#name " and Wait", rule, MPI_##name(__VA_ARGS__, &request),                              \
          MPI_Wait(&request, NO_STATUS));                                                          \
  } while (0)
#define MAKE(rule, name, ...)                                                                      \
  do {                                                                                             \
    MPI_Comm made;                                                                                 \
    CALL(rule, name, __VA_ARGS__, &made);                                                          \
    if (made != MPI_COMM_NULL)                                                                     \
      MPI_Comm_free(&made);                                                                        \
  } while (0)

static void communicators(MPI_Comm comm, Place me) {
  MPI_Group all, first;
  MPI_Comm copy;
  MPI_Info info;
  MPI_Request request;
  MPI_Comm_group(comm, &all);
  MPI_Group_incl(all, 1, (int[]){0}, &first);
  MPI_Info_create(&info);
  MAKE(ALL, Comm_dup, comm);
  MAKE(ALL, Comm_dup_with_info, comm, info);
  MAKE(ALL, Comm_split, comm, me.rank == 1 ? MPI_UNDEFINED : me.rank % 2, 0);
  MAKE(ALL, Comm_split_type, comm, MPI_COMM_TYPE_SHARED, 0, info);
  MAKE(ALL, Comm_split_type, comm, MPI_UNDEFINED, 0, info);
  MAKE(ALL, Comm_create, comm, first);
  MAKE(ALL, Comm_create_group, comm, all, 7);
  MAKE(NOBODY, Comm_create_group, comm, first, 7);
  MAKE(ALL, Comm_create_from_group, all, "waits", info, MPI_ERRORS_ARE_FATAL);

  CALL(NOBODY, Comm_idup, comm, &copy, &request);
  MPI_Wait(&request, NO_STATUS);
  CALL(NOBODY, Comm_set_info, copy, info);
  CALL(NOBODY, Comm_free, &copy);
  TRIAL("Comm_idup and Wait", ALL, MPI_Comm_idup(comm, &copy, &request),
        MPI_Wait(&request, NO_STATUS));
  MPI_Comm_free(&copy);
  MPI_Info_free(&info);
  MPI_Group_free(&first);
  MPI_Group_free(&all);
}

static void intercommunicators(MPI_Comm comm, Place me) {
  MPI_Comm half, inter, copy;
  MPI_Group local, remote;
  MPI_Request request;
  const int side = me.rank % 2;
  MPI_Comm_split(comm, side, 0, &half);
  CALL(ALL, Intercomm_create, half, 0, comm, 1 - side, 7, &inter);
  MPI_Comm_group(inter, &local);
  MPI_Comm_remote_group(inter, &remote);
  MAKE(ALL, Intercomm_create_from_groups, local, 0, remote, 0, "sides", MPI_INFO_NULL,
       MPI_ERRORS_ARE_FATAL);
  MAKE(ALL, Intercomm_merge, inter, side);
  MAKE(ALL, Comm_dup, inter);
  MAKE(ALL, Comm_split, inter, 0, 0);
  MAKE(ALL, Comm_create, inter, local);
  TRIAL("Comm_idup between groups", ALL, MPI_Comm_idup(inter, &copy, &request),
        MPI_Wait(&request, NO_STATUS));
  CALL(ALL, Barrier, inter);
  MPI_Group_free(&local);
  MPI_Group_free(&remote);
  MPI_Comm_free(&copy);
  MPI_Comm_free(&inter);
  MPI_Comm_free(&half);
}

static void topologies(MPI_Comm comm, Place me) {
  MPI_Comm line, ring;
  const int zeros[MostRanks] = {0}, one = 1;
  int got;
  MAKE(ALL, Cart_create, comm, 1, &one, zeros, 0);
  MAKE(NOBODY, Cart_create, comm, 0, zeros, zeros, 0);
  CALL(ALL, Cart_create, comm, 1, &me.size, zeros, 1, &line);
  MAKE(ALL, Cart_sub, line, &one);
  MAKE(NOBODY, Cart_sub, line, zeros);
  MAKE(ALL, Graph_create, comm, me.size, zeros, zeros, 0);
  MAKE(NOBODY, Graph_create, comm, 0, zeros, zeros, 0);
  MAKE(ALL, Dist_graph_create, comm, 0, zeros, zeros, zeros, MPI_UNWEIGHTED, MPI_INFO_NULL, 0);
  CALL(ALL, Dist_graph_create_adjacent, comm, 1, &me.previous, MPI_UNWEIGHTED, 1, &me.next,
       MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &ring);
  CALL(NEXT_RANK, Neighbor_allgather, &one, 1, MPI_INT, &got, 1, MPI_INT, ring);
  REQUEST(NEXT_RANK, Ineighbor_alltoall, &one, 1, MPI_INT, &got, 1, MPI_INT, ring);
  MPI_Comm_free(&ring);
  MPI_Comm_free(&line);
}

static void collectives(MPI_Comm comm, Place me) {
  const int ones[] = {1, 1, 1, 1, 1, 1, 1, 1}, at[] = {0, 1, 2, 3, 4, 5, 6, 7};
  int out[MostRanks] = {0}, in[MostRanks];
  MPI_Request request;
  CALL(ALL, Barrier, comm);
  REQUEST(ALL, Ibarrier, comm);
  CALL(ALL, Allreduce, out, in, 1, MPI_INT, MPI_SUM, comm);
  REQUEST(ALL, Iallreduce, out, in, 1, MPI_INT, MPI_SUM, comm);
  CALL(ALL, Allgather, out, 1, MPI_INT, in, 1, MPI_INT, comm);
  CALL(ALL, Allgatherv, out, 1, MPI_INT, in, ones, at, MPI_INT, comm);
  CALL(ALL, Alltoall, out, 1, MPI_INT, in, 1, MPI_INT, comm);
  CALL(ALL, Alltoallv, out, ones, at, MPI_INT, in, ones, at, MPI_INT, comm);
  CALL(ALL, Reduce_scatter, out, in, ones, MPI_INT, MPI_SUM, comm);
  CALL(ALL, Reduce_scatter_block, out, in, 1, MPI_INT, MPI_SUM, comm);
  CALL(ALL_FOR_ROOT_NOT_ROOT, Bcast, in, 1, MPI_INT, Root, comm);
  REQUEST(ALL_FOR_ROOT_NOT_ROOT, Ibcast, in, 1, MPI_INT, Root, comm);
  CALL(ALL_FOR_ROOT_NOT_ROOT, Scatter, out, 1, MPI_INT, in, 1, MPI_INT, Root, comm);
  CALL(ALL_FOR_ROOT, Scatterv, out, ones, at, MPI_INT, in, 1, MPI_INT, Root, comm);
  CALL(ROOT_AT_LEAST, Reduce, out, in, 1, MPI_INT, MPI_SUM, Root, comm);
  CALL(ROOT_AT_LEAST, Gather, out, 1, MPI_INT, in, 1, MPI_INT, Root, comm);
  CALL(ROOT_ONLY, Gatherv, out, 1, MPI_INT, in, ones, at, MPI_INT, Root, comm);
  CALL(HIGHER_RANKS_AT_LEAST, Scan, out, in, 1, MPI_INT, MPI_SUM, comm);
  CALL(HIGHER_RANKS_AT_LEAST, Exscan, out, in, 1, MPI_INT, MPI_SUM, comm);
  CALL(NOBODY, Allreduce_init, out, in, 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &request);
  CALL(NOBODY, Start, &request);
  MPI_Wait(&request, NO_STATUS);
  CALL(NOBODY, Request_free, &request);
}

static void messages(MPI_Comm comm, Place me) {
  enum { Count = 1000 };
  int out[Count] = {0}, in[Count];
  MPI_Request requests[2];
  CALL(NOBODY, Send, out, Count, MPI_INT, me.next, 0, comm);
  MPI_Recv(in, Count, MPI_INT, me.previous, 0, comm, NO_STATUS);
  CALL(NEXT_RANK, Sendrecv, out, 1, MPI_INT, me.next, 0, in, 1, MPI_INT, me.previous, 0, comm,
       NO_STATUS);
  TRIAL("Issend and Wait", NEXT_RANK, MPI_Irecv(in, 1, MPI_INT, me.next, 0, comm, &requests[0]),
        MPI_Issend(out, 1, MPI_INT, me.previous, 0, comm, &requests[1]),
        MPI_Wait(&requests[1], NO_STATUS));
  MPI_Wait(&requests[0], NO_STATUS);
  CALL(NOBODY, Psend_init, out, 1, 1, MPI_INT, me.next, 0, comm, MPI_INFO_NULL, &requests[0]);
  CALL(NOBODY, Precv_init, in, 1, 1, MPI_INT, me.previous, 0, comm, MPI_INFO_NULL, &requests[1]);
  CALL(NOBODY, Startall, 2, requests);
  CALL(NOBODY, Pready, 0, requests[0]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Request_free(&requests[0]);
  MPI_Request_free(&requests[1]);
}

static void windows(MPI_Comm comm, Place me) {
  MPI_Win win;
  MPI_Info info;
  MPI_Group all, next, previous;
  int cell, *memory;
  MPI_Info_create(&info);
  MPI_Comm_group(comm, &all);
  MPI_Group_incl(all, 1, &me.next, &next);
  MPI_Group_incl(all, 1, &me.previous, &previous);
  CALL(ALL, Win_create_dynamic, info, comm, &win);
  CALL(NOBODY, Win_attach, win, &cell, sizeof cell);
  CALL(NOBODY, Win_detach, win, &cell);
  CALL(ALL, Win_free, &win);
  CALL(ALL, Win_allocate, sizeof cell, 1, info, comm, &memory, &win);
  MPI_Win_free(&win);
  CALL(ALL, Win_allocate_shared, sizeof cell, 1, info, comm, &memory, &win);
  MPI_Win_free(&win);
  CALL(ALL, Win_create, &cell, sizeof cell, 1, info, comm, &win);
  CALL(ALL, Win_set_info, win, info);
  CALL(ALL, Win_fence, MPI_MODE_NOPRECEDE, win);
  CALL(NOBODY, Put, &me.rank, 1, MPI_INT, me.next, 0, 1, MPI_INT, win);
  CALL(ALL, Win_fence, MPI_MODE_NOSUCCEED, win);
  CALL(NOBODY, Win_lock_all, 0, win);
  CALL(NOBODY, Win_flush_all, win);
  CALL(NOBODY, Win_unlock_all, win);
  CALL(NOBODY, Win_post, previous, 0, win);
  CALL(NOBODY, Win_start, next, 0, win);
  CALL(NOBODY, Win_complete, win);
  CALL(NOBODY, Win_wait, win);
  TRIAL("Win_start before Win_post", NEXT_RANK, MPI_Win_post(next, 0, win),
        MPI_Win_start(previous, 0, win));
  MPI_Win_complete(win);
  MPI_Win_wait(win);
  MPI_Win_free(&win);
  MPI_Group_free(&previous);
  MPI_Group_free(&next);
  MPI_Group_free(&all);
  MPI_Info_free(&info);
}

static void all_calls(Place me) {
  void (*const parts[])(MPI_Comm, Place) = {communicators, intercommunicators, topologies,
                                            collectives,   messages,           windows};
  EXPECT(me.size <= MostRanks);
  this.me = me;
  for (this.late = 0; this.late < me.size; this.late += me.size - 1)
    for (size_t index = 0; index < sizeof parts / sizeof *parts; ++index) {
      MPI_Comm comm;
      MPI_Comm_dup(WORLD, &comm);
      parts[index](comm, me);
      MPI_Comm_free(&comm);
    }
}

int main(int argc, char **argv) {
  MPI_Init(NULL, NULL);
  const int file = open(argv[1], O_RDWR | O_CREAT, 0600);
  if (rank_in(WORLD) == 0)
    EXPECT(ftruncate(file, 0) == 0 && ftruncate(file, sizeof *board) == 0);
  MPI_Barrier(WORLD);
  board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  EXPECT(board != MAP_FAILED);
  if (argc > 2)
    patience = atof(argv[2]);
  Scenario *const scenario = all_calls;
  run_scenarios(&scenario, 1);
  return failures != 0;
}
