#include "derive/graph_edges.h"

#include "derive/swap.h"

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

// Each round covers one bit of the distance to the recipient, so no rank talks to more than
// 2 log2(size) others, and none needs to know how much will reach it.
std::vector<EdgeEnd> deliver(Comm &comm, std::vector<EdgeEnd> ends) {
  const int tag = comm.next_derivation_tag();
  for (int step = 1; step < comm.size; step *= 2) {
    const auto leaving = std::ranges::partition(ends, [&](const EdgeEnd &each) {
      return ((each.recipient - comm.rank + comm.size) % comm.size & step) == 0;
    });
    const Partners partners =
        partners_in(comm, (comm.rank + step) % comm.size,
                    (comm.rank - step + comm.size) % comm.size, tag, Lane::Derivation);
    const std::vector<EdgeEnd> arrived =
        swap_lists(partners, std::vector(leaving.begin(), leaving.end()));
    ends.erase(leaving.begin(), leaving.end());
    ends.insert(ends.end(), arrived.begin(), arrived.end());
  }
  return ends;
}

} // namespace

Topology distribute_edges(Comm &comm, std::span<const Edge> edges, bool weighted) {
  std::vector<EdgeEnd> ends;
  int position = 0;
  for (const auto &[source, destination, weight] : edges) {
    ends.push_back({source, destination, weight, 1, comm.rank, position});
    ends.push_back({destination, source, weight, 0, comm.rank, position++});
  }
  ends = deliver(comm, std::move(ends));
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
