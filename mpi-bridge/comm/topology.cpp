#include "comm/topology.h"

#include "comm/comm.h"

namespace weft {
namespace {

const char *kind_name(int kind) {
  if (kind == MPI_CART)
    return "Cartesian";
  return kind == MPI_GRAPH ? "graph" : "distributed-graph";
}

} // namespace

std::vector<int> Grid::coordinates_of(int rank) const {
  std::vector<int> coordinates(extents.size());
  for (int dimension = dimensions() - 1; dimension >= 0; --dimension) {
    coordinates[dimension] = rank % extents[dimension];
    rank /= extents[dimension];
  }
  return coordinates;
}

int Grid::shifted(int rank, int dimension, long long steps) const {
  int stride = 1;
  for (int inner = dimension + 1; inner < dimensions(); ++inner)
    stride *= extents[inner];
  const int extent = extents[dimension];
  const int from = rank / stride % extent;
  const long long to = from + steps;
  if (periodic[dimension] == 0 && (to < 0 || to >= extent))
    return MPI_PROC_NULL;
  return rank + (static_cast<int>((to % extent + extent) % extent) - from) * stride;
}

std::span<const int> Graph::neighbours_of(int vertex) const {
  const int begin = vertex == 0 ? 0 : ends[vertex - 1];
  return std::span(edges).subspan(begin, ends[vertex] - begin);
}

Topology Topology::of_grid(Grid grid, int rank) {
  std::vector<int> neighbours;
  neighbours.reserve(2 * grid.extents.size());
  for (int dimension = 0; dimension < grid.dimensions(); ++dimension)
    for (const int step : {-1, 1})
      neighbours.push_back(grid.shifted(rank, dimension, step));
  return {.kind = MPI_CART,
          .sources = neighbours,
          .destinations = std::move(neighbours),
          .grid = std::move(grid)};
}

Topology Topology::of_graph(Graph graph, int rank) {
  const std::span<const int> own = graph.neighbours_of(rank);
  const std::vector<int> neighbours(own.begin(), own.end());
  return {.kind = MPI_GRAPH,
          .sources = neighbours,
          .destinations = neighbours,
          .graph = std::move(graph)};
}

const Topology &topology_of(const Comm &comm) {
  if (comm.topology == nullptr)
    fail(MPI_ERR_TOPOLOGY, "the communicator has no topology; use one from MPI_Cart_create, "
                           "MPI_Graph_create or MPI_Dist_graph_create");
  return *comm.topology;
}

const Topology &topology_of(const Comm &comm, int kind) {
  if (comm.topology == nullptr)
    fail(MPI_ERR_TOPOLOGY, "the communicator has no topology, and this call needs a %s one",
         kind_name(kind));
  if (comm.topology->kind != kind)
    fail(MPI_ERR_TOPOLOGY, "the communicator has a %s topology, and this call needs a %s one",
         kind_name(comm.topology->kind), kind_name(kind));
  return *comm.topology;
}

} // namespace weft
