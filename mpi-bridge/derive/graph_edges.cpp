#include "derive/graph_edges.h"

#include "derive/exchange.h"

#include <algorithm>

namespace weft {
namespace {

// One end of an edge, on its way to the rank at that end.
struct Notice {
  int recipient;
  int neighbour;
  int weight;
  int outgoing;
  int named_by;
  int position;
};

// Each round covers one bit of the distance to the recipient, so no rank talks to more than
// 2 log2(size) others, and none needs to know how much will reach it.
std::vector<Notice> deliver(Comm &comm, std::vector<Notice> notices) {
  const int tag = comm.next_derivation_tag();
  for (int step = 1; step < comm.size; step *= 2) {
    const auto leaving = std::ranges::partition(notices, [&](const Notice &notice) {
      return ((notice.recipient - comm.rank + comm.size) % comm.size & step) == 0;
    });
    const Link link =
        link_between(comm, (comm.rank + step) % comm.size,
                     (comm.rank - step + comm.size) % comm.size, tag, Lane::Derivation);
    const std::vector<Notice> arrived =
        swap_lists(link, std::vector(leaving.begin(), leaving.end()));
    notices.erase(leaving.begin(), leaving.end());
    notices.insert(notices.end(), arrived.begin(), arrived.end());
  }
  return notices;
}

} // namespace

Topology distribute_edges(Comm &comm, std::span<const Edge> edges, bool weighted) {
  std::vector<Notice> notices;
  int position = 0;
  for (const auto &[source, destination, weight] : edges) {
    notices.push_back({source, destination, weight, 1, comm.rank, position});
    notices.push_back({destination, source, weight, 0, comm.rank, position++});
  }
  notices = deliver(comm, std::move(notices));
  std::ranges::sort(notices, {},
                    [](const Notice &each) { return std::pair(each.named_by, each.position); });

  Topology topology{.weighted = weighted};
  for (const Notice &notice : notices) {
    const bool outgoing = notice.outgoing != 0;
    (outgoing ? topology.destinations : topology.sources).push_back(notice.neighbour);
    if (weighted)
      (outgoing ? topology.destination_weights : topology.source_weights).push_back(notice.weight);
  }
  return topology;
}

} // namespace weft
