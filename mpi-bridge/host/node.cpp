#include "host/node.h"

#include "base/error.h"
#include "base/process.h"
#include "host/mpich.h"

#include <cstdlib>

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

void host::allgather_world(const void *mine, std::size_t size, void *all) {
  const int bytes = static_cast<int>(size);
  check(mpich.Allgather(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, MPI_COMM_WORLD));
}

// MPICH turns its variable off by itself where it doubts the kernel, but Weft tries that out.
bool host::allows_cross_memory() {
  constexpr const char *variable = "MPIR_CVAR_CH4_CMA_ENABLE";
  return std::getenv(variable) == nullptr || mpich_setting(variable) != 0;
}

} // namespace weft
