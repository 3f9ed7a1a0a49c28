// Graph and distributed-graph topologies. Ranks are never reordered.

#include "api/comm_arguments.h"
#include "derive/duplicate.h"
#include "derive/graph_edges.h"

#include <algorithm>
#include <climits>

namespace weft::api {
namespace {

Graph checked_graph(const Comm &comm, int nodes, const int *index, const int *edges) {
  require_intracomm(comm);
  if (nodes > comm.size)
    fail(MPI_ERR_ARG, "the graph has %d nodes, but the communicator %d ranks", nodes, comm.size);
  Graph graph;
  int edge_count = 0;
  for (const int end : array_of(index, nodes, "index")) {
    if (end < edge_count)
      fail(MPI_ERR_ARG, "index[%zu] is %d, but it counts all edges so far and cannot be below %d",
           graph.ends.size(), end, edge_count);
    graph.ends.push_back(edge_count = end);
  }
  for (const int node : array_of(edges, edge_count, "edges")) {
    if (node < 0 || node >= nodes)
      fail(MPI_ERR_ARG, "edges[%zu] is %d, which is outside 0..%d", graph.edges.size(), node,
           nodes - 1);
    graph.edges.push_back(node);
  }
  return graph;
}

const Graph &graph_of(const Comm &comm) { return topology_of(comm, MPI_GRAPH).graph; }

std::span<const int> neighbours_in_graph(const Comm &comm, int rank) {
  const Graph &graph = graph_of(comm);
  comm.check_peer(rank, "rank");
  return graph.neighbours_of(rank);
}

// As many as there is room for.
void give(std::span<const int> values, int *array, int capacity, const char *name) {
  const std::span<int> room =
      array_of(array, std::min(capacity, static_cast<int>(values.size())), name);
  std::ranges::copy(values.first(room.size()), room.begin());
}

// As in MPICH, a rank may name MPI_PROC_NULL among its own neighbours.
std::vector<int> checked_neighbours(const Comm &comm, const int *ranks, int count, const char *name,
                                    const char *role) {
  const std::span<const int> listed = array_of(ranks, count, name);
  for (const int rank : listed)
    if (rank != MPI_PROC_NULL)
      comm.check_peer(rank, role);
  return {listed.begin(), listed.end()};
}

std::vector<int> checked_weights(const int *weights, int count, const char *name) {
  if (weights == MPI_UNWEIGHTED || count == 0)
    return {};
  if (weights == MPI_WEIGHTS_EMPTY)
    fail(MPI_ERR_ARG, "%s is MPI_WEIGHTS_EMPTY, but there are %d edges", name, count);
  const std::span<const int> listed = array_of(weights, count, name);
  return {listed.begin(), listed.end()};
}

int total_degree(std::span<const int> degrees) {
  int total = 0;
  for (const int degree : degrees) {
    if (degree < 0 || degree > INT_MAX - total)
      fail(MPI_ERR_ARG, "the degree %d is negative, or makes too many edges", degree);
    total += degree;
  }
  return total;
}

MPI_Comm with_distributed_graph(Comm &comm, Topology topology, Hints hints) {
  const CommRef graph = first_ranks_of(comm, comm.size, [&] { return std::move(topology); });
  graph->hints = hints;
  return handle_for(graph);
}

} // namespace

void Topo_test(Comm &comm, int *status) {
  required(status, "status") = comm.topology != nullptr ? comm.topology->kind : MPI_UNDEFINED;
}

void Graph_create(Comm &comm_old, int nnodes, const int *indx, const int *edges, int /*reorder*/,
                  MPI_Comm *comm_graph) {
  MPI_Comm &result = comm_result(comm_graph);
  Graph graph = checked_graph(comm_old, nnodes, indx, edges);
  if (nnodes != 0)
    result = handle_for(first_ranks_of(
        comm_old, nnodes, [&] { return Topology::of_graph(std::move(graph), comm_old.rank); }));
}

void Graph_map(Comm &comm, int nnodes, const int *indx, const int * /*edges*/, int *newrank) {
  require_intracomm(comm);
  if (std::ssize(array_of(indx, nnodes, "index")) > comm.size)
    fail(MPI_ERR_ARG, "the graph has %d nodes, but the communicator %d ranks", nnodes, comm.size);
  required(newrank, "newrank") = comm.rank < nnodes ? comm.rank : MPI_UNDEFINED;
}

void Graphdims_get(Comm &comm, int *nnodes, int *nedges) {
  const Graph &graph = graph_of(comm);
  required(nnodes, "nnodes") = static_cast<int>(graph.ends.size());
  required(nedges, "nedges") = static_cast<int>(graph.edges.size());
}

void Graph_get(Comm &comm, int maxindex, int maxedges, int *indx, int *edges) {
  const Graph &graph = graph_of(comm);
  give(graph.ends, indx, maxindex, "index");
  give(graph.edges, edges, maxedges, "edges");
}

void Graph_neighbors_count(Comm &comm, int rank, int *nneighbors) {
  required(nneighbors, "nneighbors") = static_cast<int>(neighbours_in_graph(comm, rank).size());
}

void Graph_neighbors(Comm &comm, int rank, int maxneighbors, int *neighbors) {
  give(neighbours_in_graph(comm, rank), neighbors, maxneighbors, "neighbors");
}

void Dist_graph_create_adjacent(Comm &comm_old, int indegree, const int *sources,
                                const int *sourceweights, int outdegree, const int *destinations,
                                const int *destweights, MPI_Info info, int /*reorder*/,
                                MPI_Comm *comm_dist_graph) {
  MPI_Comm &result = comm_result(comm_dist_graph);
  require_intracomm(comm_old);
  const bool weighted = sourceweights != MPI_UNWEIGHTED || destweights != MPI_UNWEIGHTED;
  const bool has_weights = (sourceweights != MPI_UNWEIGHTED && indegree > 0) ||
                           (destweights != MPI_UNWEIGHTED && outdegree > 0);
  const bool lacks_weights = (sourceweights == MPI_UNWEIGHTED && indegree > 0) ||
                             (destweights == MPI_UNWEIGHTED && outdegree > 0);
  if (has_weights && lacks_weights)
    fail(MPI_ERR_TOPOLOGY, "MPI_UNWEIGHTED must be passed for both arrays of weights or neither");
  Topology topology{.sources = checked_neighbours(comm_old, sources, indegree, "sources", "source"),
                    .destinations = checked_neighbours(comm_old, destinations, outdegree,
                                                       "destinations", "destination"),
                    .weighted = weighted && !lacks_weights,
                    .source_weights = checked_weights(sourceweights, indegree, "sourceweights"),
                    .destination_weights = checked_weights(destweights, outdegree, "destweights")};
  result = with_distributed_graph(comm_old, std::move(topology), Hints().updated(info));
}

void Dist_graph_create(Comm &comm_old, int n, const int *sources, const int *degrees,
                       const int *destinations, const int *weights, MPI_Info info, int /*reorder*/,
                       MPI_Comm *comm_dist_graph) {
  MPI_Comm &result = comm_result(comm_dist_graph);
  require_intracomm(comm_old);
  const Hints hints = Hints().updated(info);
  const std::span<const int> from = array_of(sources, n, "sources");
  const int count = total_degree(array_of(degrees, n, "degrees"));
  const std::span<const int> to = array_of(destinations, count, "destinations");
  for (const int source : from)
    comm_old.check_peer(source, "source");
  for (const int destination : to)
    comm_old.check_peer(destination, "destination");
  const std::vector<int> costs = checked_weights(weights, count, "weights");

  std::vector<Edge> edges;
  for (int node = 0; node < n; ++node)
    for (int each = 0; each < degrees[node]; ++each)
      edges.push_back({from[node], to[edges.size()], costs.empty() ? 1 : costs[edges.size()]});
  result = with_distributed_graph(
      comm_old, distribute_edges(comm_old, edges, weights != MPI_UNWEIGHTED), hints);
}

void Dist_graph_neighbors_count(Comm &comm, int *indegree, int *outdegree, int *weighted) {
  const Topology &topology = topology_of(comm, MPI_DIST_GRAPH);
  required(indegree, "indegree") = static_cast<int>(topology.sources.size());
  required(outdegree, "outdegree") = static_cast<int>(topology.destinations.size());
  required(weighted, "weighted") = topology.weighted ? 1 : 0;
}

void Dist_graph_neighbors(Comm &comm, int maxindegree, int *sources, int *sourceweights,
                          int maxoutdegree, int *destinations, int *destweights) {
  const Topology &topology = topology_of(comm, MPI_DIST_GRAPH);
  const auto wanted = [](const int *weights) {
    return weights != MPI_UNWEIGHTED && weights != MPI_WEIGHTS_EMPTY;
  };
  give(topology.sources, sources, maxindegree, "sources");
  give(topology.destinations, destinations, maxoutdegree, "destinations");
  if (wanted(sourceweights))
    give(topology.source_weights, sourceweights, maxindegree, "sourceweights");
  if (wanted(destweights))
    give(topology.destination_weights, destweights, maxoutdegree, "destweights");
}

} // namespace weft::api
