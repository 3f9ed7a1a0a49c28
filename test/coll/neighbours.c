// Neighbourhood collectives where one rank is a neighbour several times:
// periodic dimensions of size 1 and 2, open edges, and a graph with duplicate
// edges.
// RUN: %weftcc -O1 %s -o %t
// RUN: %in_layouts "1x2 2x3" %t
// RUN: env WEFT_CHECK=1 %in_layouts "2x2" %t

#include "Inputs/forms.h"

enum { Most = 6, Untouched = -1 };

// Block i comes from block `origins[i]` of rank `sources[i]`.
static void exchange(MPI_Comm comm, int degree, const int *sources,
                     const int *origins) {
  int out[Most], in[5][Most], ones[Most], starts[Most];
  MPI_Aint offsets[Most];
  MPI_Datatype ints[Most];
  memset(in, Untouched, sizeof in);
  for (int i = 0; i < degree; i++) {
    out[i] = 10 * rank_in(comm) + i;
    ones[i] = 1;
    starts[i] = i;
    offsets[i] = i * (MPI_Aint)sizeof(int);
    ints[i] = MPI_INT;
  }
  CALL(Neighbor_allgather, Ineighbor_allgather, out, 1, MPI_INT, in[0], 1,
       MPI_INT, comm);
  CALL(Neighbor_allgatherv, Ineighbor_allgatherv, out, 1, MPI_INT, in[1], ones,
       starts, MPI_INT, comm);
  CALL(Neighbor_alltoall, Ineighbor_alltoall, out, 1, MPI_INT, in[2], 1,
       MPI_INT, comm);
  CALL(Neighbor_alltoallv, Ineighbor_alltoallv, out, ones, starts, MPI_INT,
       in[3], ones, starts, MPI_INT, comm);
  CALL(Neighbor_alltoallw, Ineighbor_alltoallw, out, ones, offsets, ints, in[4],
       ones, offsets, ints, comm);
  for (int call = 0; call < 5; call++)
    for (int i = 0; i < degree; i++)
      VERIFY(in[call][i], sources[i] == MPI_PROC_NULL
                              ? Untouched
                              : 10 * sources[i] + (call < 2 ? 0 : origins[i]));
}

static void body(Place me) {
  int rank = me.rank, size = me.size;
  MPI_Comm grid = MPI_COMM_NULL, graph = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_WORLD, 3, (int[]){1, 2, size / 2}, (int[]){1, 1, 0},
                  0, &grid);
  int around[Most];
  for (int dimension = 0; dimension < 3; dimension++)
    MPI_Cart_shift(grid, dimension, 1, &around[2 * dimension],
                   &around[2 * dimension + 1]);

  int next = (rank + 1) % size, previous = (rank + size - 1) % size;
  int sources[] = {rank, previous, previous, previous};
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 4, sources, MPI_UNWEIGHTED, 4,
                                 (int[]){next, next, rank, next},
                                 MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph);
  for (mine.form = 0; mine.form < Forms; mine.form++) {
    exchange(grid, 6, around, (int[]){1, 0, 3, 2, 5, 4});
    exchange(graph, 4, sources, (int[]){2, 0, 1, 3});
  }
  MPI_Comm_free(&grid);
  MPI_Comm_free(&graph);
}

SCENARIOS(body, verified_something)
