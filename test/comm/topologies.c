// Cartesian, graph and distributed-graph topologies.
//
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x6" %t
// RUN: %weftrun -n 1 -t 1 %t : -n 1 -t 3 %t : -n 1 -t 2 %t | FileCheck %s
// RUN: %mpicc %s -o %t.processes && %mpiexec -n 6 %t.processes | FileCheck %s
// CHECK: done on 6 ranks

#include "Inputs/members.h"

static int kind_of(MPI_Comm comm) {
  int kind = -1;
  MPI_Topo_test(comm, &kind);
  return kind;
}

static void grids(int rank) {
  MPI_Comm first, grid, row;
  MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){2, 3}, (int[]){0, 1}, 0, &first);
  MPI_Comm_dup(first, &grid);
  MPI_Comm_free(&first);
  EXPECT_EQUAL(kind_of(grid), MPI_CART);
  int extents[2], periodic[2], at[2], source, destination, found;
  MPI_Cart_get(grid, 2, extents, periodic, at);
  EXPECT_EQUAL(extents[0] * 10 + extents[1], 23);
  EXPECT_EQUAL(periodic[0] * 10 + periodic[1], 1);
  EXPECT_EQUAL(at[0] * 10 + at[1], rank / 3 * 10 + rank % 3);
  MPI_Cart_coords(grid, 5, 2, at);
  EXPECT_EQUAL(at[0] * 10 + at[1], 12);
  MPI_Cart_rank(grid, (int[]){1, -5}, &found);
  EXPECT_EQUAL(found, 4);
  MPI_Cart_shift(grid, 0, 1, &source, &destination);
  EXPECT_EQUAL(source, rank < 3 ? MPI_PROC_NULL : rank - 3);
  EXPECT_EQUAL(destination, rank < 3 ? rank + 3 : MPI_PROC_NULL);
  MPI_Cart_shift(grid, 1, -4, &source, &destination);
  EXPECT_EQUAL(source, rank / 3 * 3 + (rank + 1) % 3);
  EXPECT_EQUAL(destination, rank / 3 * 3 + (rank + 2) % 3);

  MPI_Cart_sub(grid, (int[]){1, 0}, &row);
  EXPECT_MEMBERS(row, rank % 3, rank % 3 + 3);
  MPI_Cartdim_get(row, &found);
  EXPECT_EQUAL(found, 1);
  MPI_Comm_free(&row);

  MPI_Comm_set_errhandler(grid, MPI_ERRORS_RETURN);
  EXPECT_ERROR(MPI_Cart_rank(grid, (int[]){2, 0}, &found), MPI_ERR_ARG);
  EXPECT_ERROR(MPI_Cart_coords(grid, 6, 2, at), MPI_ERR_RANK);
  EXPECT_ERROR(MPI_Graphdims_get(grid, &found, &found), MPI_ERR_TOPOLOGY);
  EXPECT_ERROR(MPI_Cart_create(grid, 1, (int[]){7}, (int[]){0}, 0, &row),
               MPI_ERR_ARG);
  MPI_Comm_free(&grid);

  MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){2, 2}, (int[]){0, 0}, 1, &grid);
  MPI_Cart_map(MPI_COMM_WORLD, 2, (int[]){2, 2}, (int[]){0, 0}, &found);
  EXPECT_EQUAL(found, rank < 4 ? rank : MPI_UNDEFINED);
  EXPECT_EQUAL(grid == MPI_COMM_NULL, rank >= 4);
  if (rank < 4)
    MPI_Comm_free(&grid);
}

static void graphs(int rank) {
  const int ends[] = {2, 3, 4, 6}, edges[] = {1, 3, 0, 3, 0, 2};
  MPI_Comm graph;
  MPI_Graph_create(MPI_COMM_WORLD, 4, ends, edges, 0, &graph);
  EXPECT_EQUAL(graph == MPI_COMM_NULL, rank >= 4);
  if (rank >= 4)
    return;
  int nodes, count, found_ends[4], found[6];
  EXPECT_EQUAL(kind_of(graph), MPI_GRAPH);
  MPI_Graphdims_get(graph, &nodes, &count);
  EXPECT_EQUAL(nodes * 10 + count, 46);
  MPI_Graph_get(graph, 4, 6, found_ends, found);
  EXPECT_EQUAL(memcmp(found_ends, ends, sizeof ends) == 0, 1);
  EXPECT_EQUAL(memcmp(found, edges, sizeof edges) == 0, 1);
  MPI_Graph_neighbors_count(graph, 3, &count);
  MPI_Graph_neighbors(graph, 3, 2, found);
  EXPECT_EQUAL(count * 100 + found[0] * 10 + found[1], 202);
  MPI_Comm_free(&graph);
}

/* Each rank has an edge to the next and to the fourth next, which weighs 10 *
 * source + target. */
static void expect_chords(MPI_Comm graph, int rank, int weighted) {
  int in, out, has_weights, sources[2], targets[2], in_weights[2],
      out_weights[2];
  EXPECT_EQUAL(kind_of(graph), MPI_DIST_GRAPH);
  MPI_Dist_graph_neighbors_count(graph, &in, &out, &has_weights);
  EXPECT_EQUAL(in * 100 + out * 10 + has_weights, 220 + weighted);
  MPI_Dist_graph_neighbors(graph, 2, sources,
                           weighted ? in_weights : MPI_UNWEIGHTED, 2, targets,
                           weighted ? out_weights : MPI_UNWEIGHTED);
  EXPECT_EQUAL(1 << sources[0] | 1 << sources[1],
               1 << (rank + 5) % 6 | 1 << (rank + 2) % 6);
  EXPECT_EQUAL(1 << targets[0] | 1 << targets[1],
               1 << (rank + 1) % 6 | 1 << (rank + 4) % 6);
  for (int each = 0; weighted && each < 2; ++each) {
    EXPECT_EQUAL(in_weights[each], 10 * sources[each] + rank);
    EXPECT_EQUAL(out_weights[each], 10 * rank + targets[each]);
  }
  int heard[2];
  MPI_Neighbor_allgather(&rank, 1, MPI_INT, heard, 1, MPI_INT, graph);
  EXPECT_EQUAL(memcmp(heard, sources, sizeof heard), 0);
  MPI_Comm_free(&graph);
}

static void distributed_graphs(int rank) {
  MPI_Comm graph;
  MPI_Dist_graph_create_adjacent(
      MPI_COMM_WORLD, 2, (int[]){(rank + 5) % 6, (rank + 2) % 6},
      MPI_UNWEIGHTED, 2, (int[]){(rank + 1) % 6, (rank + 4) % 6},
      MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph);
  expect_chords(graph, rank, 0);

  /* Rank 3 names all edges. */
  int sources[6], degrees[6], targets[12], weights[12];
  for (int edge = 0; edge < 12; ++edge) {
    sources[edge / 2] = edge / 2;
    degrees[edge / 2] = 2;
    targets[edge] = (edge / 2 + 1 + edge % 2 * 3) % 6;
    weights[edge] = edge / 2 * 10 + targets[edge];
  }
  MPI_Dist_graph_create(MPI_COMM_WORLD, rank == 3 ? 6 : 0, sources, degrees,
                        targets, rank == 3 ? weights : MPI_WEIGHTS_EMPTY,
                        MPI_INFO_NULL, 0, &graph);
  expect_chords(graph, rank, 1);
}

static void test(Place me) {
  EXPECT_EQUAL(kind_of(MPI_COMM_WORLD), MPI_UNDEFINED);
  grids(me.rank);
  graphs(me.rank);
  distributed_graphs(me.rank);
}

SCENARIOS(test)
