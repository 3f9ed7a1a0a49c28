#include "derive/graph_edges.h"

#include "derive/deliver.h"

#include <algorithm>

namespace weft {
namespace {

// One end of an edge, on its way to the rank at that end.
struct EdgeEnd {
  int recipient;
  int neighbour;
  int weight;
  int outgoing;
  int named_by;
  int position;
};

} // namespace

Topology distribute_edges(Comm &comm, std::span<const Edge> edges, bool weighted) {
  std::vector<EdgeEnd> ends;
  int position = 0;
  for (const auto &[source, destination, weight] : edges) {
    ends.push_back({source, destination, weight, 1, comm.rank, position});
    ends.push_back({destination, source, weight, 0, comm.rank, position++});
  }
  ends = deliver_to_recipients(comm, std::move(ends));
  std::ranges::sort(ends, {},
                    [](const EdgeEnd &each) { return std::pair(each.named_by, each.position); });

  Topology topology{.weighted = weighted};
  for (const EdgeEnd &each : ends) {
    const bool outgoing = each.outgoing != 0;
    (outgoing ? topology.destinations : topology.sources).push_back(each.neighbour);
    if (weighted)
      (outgoing ? topology.destination_weights : topology.source_weights).push_back(each.weight);
  }
  return topology;
}

} // namespace weft
