/* Collectives, back to back. A size is that of one rank's block. The root
   moves on with each step, so that no rank can run far ahead. */

#include "broad.h"

static int root_of(const Run *run) { return (int)(run->round % run->size); }

static void await(Run *run) { MPI_Wait(run->requests, MPI_STATUS_IGNORE); }

static void write_own(Run *run) {
  write_block(run->out, run->count, mark(run, run->rank));
}

/* Block i is for rank i, and says so in its fraction. */
static double address(int rank) { return rank / 65536.0; }

static void write_for_each(Run *run) {
  for (int i = 0; i < run->size; i++)
    write_block(block_of(run, run->out, i), run->count,
                mark(run, run->rank) + address(i));
}

static void check_from_each(const Run *run, double fraction) {
  for (int i = 0; i < run->size; i++)
    check_block(block_of(run, run->in, i), run->count, mark(run, i) + fraction);
}

static void check_total(const Run *run, int ranks, double fraction) {
  const double first = ranks * (mark(run, 0) + fraction + (ranks - 1) / 2.0);
  check_sum(run->in, run->count, first, ranks);
}

static void barrier(Run *run) { MPI_Barrier(run->comm); }

static void ibarrier(Run *run) {
  MPI_Ibarrier(run->comm, run->requests);
  await(run);
}

static inline void broadcast(Run *run, bool blocking) {
  const int root = root_of(run);
  double *data = run->rank == root ? run->out : run->in;
  if (run->rank == root)
    write_own(run);
  if (blocking) {
    MPI_Bcast(data, run->count, MPI_DOUBLE, root, run->comm);
  } else {
    MPI_Ibcast(data, run->count, MPI_DOUBLE, root, run->comm, run->requests);
    await(run);
  }
  if (run->rank != root)
    check_block(data, run->count, mark(run, root));
}

static void bcast(Run *run) { broadcast(run, true); }
static void ibcast(Run *run) { broadcast(run, false); }

static void reduce(Run *run) {
  write_own(run);
  MPI_Reduce(run->out, run->in, run->count, MPI_DOUBLE, MPI_SUM, root_of(run),
             run->comm);
  if (run->rank == root_of(run))
    check_total(run, run->size, 0);
}

static void allreduce(Run *run) {
  write_own(run);
  MPI_Allreduce(run->out, run->in, run->count, MPI_DOUBLE, MPI_SUM, run->comm);
  check_total(run, run->size, 0);
}

static void maximum_in_place(Run *run) {
  write_own(run);
  MPI_Allreduce(MPI_IN_PLACE, run->out, run->count, MPI_DOUBLE, MPI_MAX,
                run->comm);
  check_block(run->out, run->count, mark(run, run->size - 1));
}

static void iallreduce(Run *run) {
  write_own(run);
  MPI_Iallreduce(run->out, run->in, run->count, MPI_DOUBLE, MPI_SUM, run->comm,
                 run->requests);
  await(run);
  check_total(run, run->size, 0);
}

static void open_allreduce(Run *run) {
  MPI_Allreduce_init(run->out, run->in, run->count, MPI_DOUBLE, MPI_SUM,
                     run->comm, MPI_INFO_NULL, run->requests);
}

static void start_allreduce(Run *run) {
  write_own(run);
  MPI_Start(run->requests);
  await(run);
  check_total(run, run->size, 0);
}

static void close_allreduce(Run *run) { MPI_Request_free(run->requests); }

static void gather(Run *run) {
  write_own(run);
  MPI_Gather(run->out, run->count, MPI_DOUBLE, run->in, run->count, MPI_DOUBLE,
             root_of(run), run->comm);
  if (run->rank == root_of(run))
    check_from_each(run, 0);
}

static void scatter(Run *run) {
  if (run->rank == root_of(run))
    write_for_each(run);
  MPI_Scatter(run->out, run->count, MPI_DOUBLE, run->in, run->count, MPI_DOUBLE,
              root_of(run), run->comm);
  check_block(run->in, run->count,
              mark(run, root_of(run)) + address(run->rank));
}

static void allgather(Run *run) {
  write_own(run);
  MPI_Allgather(run->out, run->count, MPI_DOUBLE, run->in, run->count,
                MPI_DOUBLE, run->comm);
  check_from_each(run, 0);
}

static void alltoall(Run *run) {
  write_for_each(run);
  MPI_Alltoall(run->out, run->count, MPI_DOUBLE, run->in, run->count,
               MPI_DOUBLE, run->comm);
  check_from_each(run, address(run->rank));
}

static void ialltoall(Run *run) {
  write_for_each(run);
  MPI_Ialltoall(run->out, run->count, MPI_DOUBLE, run->in, run->count,
                MPI_DOUBLE, run->comm, run->requests);
  await(run);
  check_from_each(run, address(run->rank));
}

static void open_counts(Run *run) {
  run->counts = allocate(run->size * sizeof(int));
  run->offsets = allocate(run->size * sizeof(int));
  for (int i = 0; i < run->size; i++) {
    run->counts[i] = run->count;
    run->offsets[i] = i * run->count;
  }
}

static void allgatherv(Run *run) {
  write_own(run);
  MPI_Allgatherv(run->out, run->count, MPI_DOUBLE, run->in, run->counts,
                 run->offsets, MPI_DOUBLE, run->comm);
  check_from_each(run, 0);
}

static void alltoallv(Run *run) {
  write_for_each(run);
  MPI_Alltoallv(run->out, run->counts, run->offsets, MPI_DOUBLE, run->in,
                run->counts, run->offsets, MPI_DOUBLE, run->comm);
  check_from_each(run, address(run->rank));
}

static void reduce_scatter(Run *run) {
  write_for_each(run);
  MPI_Reduce_scatter(run->out, run->in, run->counts, MPI_DOUBLE, MPI_SUM,
                     run->comm);
  check_total(run, run->size, address(run->rank));
}

static void scan(Run *run) {
  write_own(run);
  MPI_Scan(run->out, run->in, run->count, MPI_DOUBLE, MPI_SUM, run->comm);
  check_total(run, run->rank + 1, 0);
}

static void exscan(Run *run) {
  write_own(run);
  MPI_Exscan(run->out, run->in, run->count, MPI_DOUBLE, MPI_SUM, run->comm);
  if (run->rank > 0)
    check_total(run, run->rank, 0);
}

static void open_neighbors(Run *run) {
  const int weight = 1;
  MPI_Dist_graph_create_adjacent(run->comm, 1, &run->peer, &weight, 1,
                                 &run->peer, &weight, MPI_INFO_NULL, 0,
                                 &run->derived);
}

static void neighbor_alltoall(Run *run) {
  write_own(run);
  MPI_Neighbor_alltoall(run->out, run->count, MPI_DOUBLE, run->in, run->count,
                        MPI_DOUBLE, run->derived);
  check_block(run->in, run->count, mark(run, run->peer));
}

const Case collective_cases[] = {
    {"barrier", .step = barrier},
    {"ibarrier", .step = ibarrier},
    {"bcast", bcast, {8, 8 * K, 64 * K, 256 * K, M}, .blocks = 1},
    {"ibcast", ibcast, {8, 64 * K}, .blocks = 1},
    {"reduce", reduce, {8, 8 * K, 128 * K, M}, .blocks = 1},
    {"allreduce", allreduce, {8, 512, 8 * K, 24 * K, 64 * K, M}, .blocks = 1},
    {"allreduce-in-place", maximum_in_place, {8 * K, 384 * K}, .blocks = 1},
    {"iallreduce", iallreduce, {8, 64 * K}, .blocks = 1},
    {"allreduce-init",
     start_allreduce,
     {8, 8 * K},
     .open = open_allreduce,
     .close = close_allreduce},
    {"gather", gather, .bytes = {8, 64 * K, 512 * K}},
    {"scatter", scatter, .bytes = {8, 64 * K, 512 * K}},
    {"allgather", allgather, .bytes = {8, 8 * K, 32 * K, 256 * K}},
    {"allgatherv", allgatherv, {8 * K, 96 * K}, .open = open_counts},
    {"alltoall", alltoall, .bytes = {8, 8 * K, 48 * K, 256 * K}},
    {"alltoallv", alltoallv, {8 * K, 128 * K}, .open = open_counts},
    {"ialltoall", ialltoall, .bytes = {8 * K}},
    {"reduce-scatter", reduce_scatter, {8, 64 * K}, .open = open_counts},
    {"scan", scan, {8, 8 * K}, .blocks = 1},
    {"exscan", exscan, {8}, .blocks = 1},
    {"neighbor-alltoall",
     neighbor_alltoall,
     {8 * K, 64 * K},
     .open = open_neighbors},
    {0},
};
