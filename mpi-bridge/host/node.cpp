#include "host/node.h"

#include "base/error.h"
#include "base/process.h"
#include "host/mpich.h"

namespace weft {
namespace {

constinit int lowest_rank_on_node = 0;

} // namespace

void discover_node(const NodeCollectives &collectives) {
  if (process.size == 1)
    return;
  MPI_Comm node = MPI_COMM_NULL;
  check(mpich.Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  collectives.agree(node);
  lowest_rank_on_node = process.rank;
  check(mpich.Bcast(&lowest_rank_on_node, 1, MPI_INT, 0, node));
  check(mpich.Comm_free(&node));
}

int node_identity() { return lowest_rank_on_node; }

} // namespace weft
