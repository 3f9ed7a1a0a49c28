// Cartesian topologies. Ranks are never reordered: neighbours in rank order already share a
// process.

#include "api/comm_arguments.h"
#include "derive/duplicate.h"
#include "derive/split.h"

#include <algorithm>

namespace weft::api {
namespace {

Grid checked_grid(int dimensions, const int *extents, const int *periodic) {
  if (dimensions < 0)
    fail(MPI_ERR_DIMS, "the number of dimensions is %d, which is negative", dimensions);
  const std::span<const int> sizes = array_of(extents, dimensions, "dims");
  for (int dimension = 0; dimension < dimensions; ++dimension)
    if (sizes[dimension] < 0)
      fail(MPI_ERR_DIMS, "dimension %d has the extent %d, which is negative", dimension,
           sizes[dimension]);
  const std::span<const int> flags = array_of(periodic, dimensions, "periods");
  return {{sizes.begin(), sizes.end()}, {flags.begin(), flags.end()}};
}

int ranks_needed(const Comm &comm, const Grid &grid, int error_class) {
  double ranks = 1; // cannot overflow to a small number
  for (const int extent : grid.extents)
    ranks *= extent;
  if (!(ranks <= comm.size))
    fail(error_class, "the grid needs %.0f ranks, but the communicator has %d", ranks, comm.size);
  return static_cast<int>(ranks);
}

MPI_Comm with_grid(const CommRef &comm, Grid grid) {
  if (comm != nullptr)
    comm->topology = std::make_shared<Topology>(Topology::of_grid(std::move(grid), comm->rank));
  return handle_for(comm);
}

const Grid &grid_of(const Comm &comm) { return topology_of(comm, MPI_CART).grid; }

void give(const std::vector<int> &values, int *array, int capacity, const char *name) {
  if (capacity < std::ssize(values))
    fail(MPI_ERR_ARG, "maxdims is %d, but the grid has %zu dimensions", capacity, values.size());
  std::ranges::copy(values, array_of(array, static_cast<int>(values.size()), name).begin());
}

} // namespace

void Cart_create(Comm &comm_old, int ndims, const int *dims, const int *periods, int /*reorder*/,
                 MPI_Comm *comm_cart) {
  MPI_Comm &result = comm_result(comm_cart);
  require_intracomm(comm_old);
  Grid grid = checked_grid(ndims, dims, periods);
  const int ranks = ranks_needed(comm_old, grid, MPI_ERR_ARG);
  // As in MPICH, a grid without dimensions waits for nobody.
  if (ndims != 0)
    result = handle_for(first_ranks_of(
        comm_old, ranks, [&] { return Topology::of_grid(std::move(grid), comm_old.rank); }));
  else if (comm_old.rank == 0)
    result = with_grid(caller_alone(comm_old), grid);
}

void Cart_map(Comm &comm, int ndims, const int *dims, const int *periods, int *newrank) {
  require_intracomm(comm);
  const int ranks = ranks_needed(comm, checked_grid(ndims, dims, periods), MPI_ERR_DIMS);
  required(newrank, "newrank") = comm.rank < ranks ? comm.rank : MPI_UNDEFINED;
}

void Cart_sub(Comm &comm, const int *remain_dims, MPI_Comm *newcomm) {
  MPI_Comm &result = comm_result(newcomm);
  const Grid &whole = grid_of(comm);
  const std::span<const int> remains = array_of(remain_dims, whole.dimensions(), "remain_dims");
  const std::vector<int> coordinates = whole.coordinates_of(comm.rank);
  Grid part;
  Color color = 0;
  for (int dimension = 0; dimension < whole.dimensions(); ++dimension) {
    if (remains[dimension] == 0) {
      color = color * whole.extents[dimension] + coordinates[dimension];
      continue;
    }
    part.extents.push_back(whole.extents[dimension]);
    part.periodic.push_back(whole.periodic[dimension]);
  }
  const CommRef ranks = part.dimensions() != 0 ? split(comm, color, 0) : caller_alone(comm);
  result = with_grid(ranks, std::move(part));
}

void Cartdim_get(Comm &comm, int *ndims) { required(ndims, "ndims") = grid_of(comm).dimensions(); }

void Cart_get(Comm &comm, int maxdims, int *dims, int *periods, int *coords) {
  const Grid &grid = grid_of(comm);
  give(grid.extents, dims, maxdims, "dims");
  give(grid.periodic, periods, maxdims, "periods");
  give(grid.coordinates_of(comm.rank), coords, maxdims, "coords");
}

void Cart_coords(Comm &comm, int rank, int maxdims, int *coords) {
  const Grid &grid = grid_of(comm);
  comm.check_peer(rank, "rank");
  give(grid.coordinates_of(rank), coords, maxdims, "coords");
}

void Cart_rank(Comm &comm, const int *coords, int *rank) {
  const Grid &grid = grid_of(comm);
  const std::span<const int> coordinates = array_of(coords, grid.dimensions(), "coords");
  int found = 0;
  for (int dimension = 0; dimension < grid.dimensions(); ++dimension) {
    found = grid.shifted(found, dimension, coordinates[dimension]);
    if (found == MPI_PROC_NULL)
      fail(MPI_ERR_ARG, "coordinate %d is outside 0..%d, and dimension %d is not periodic",
           coordinates[dimension], grid.extents[dimension] - 1, dimension);
  }
  required(rank, "rank") = found;
}

void Cart_shift(Comm &comm, int direction, int disp, int *rank_source, int *rank_dest) {
  const Grid &grid = grid_of(comm);
  if (grid.dimensions() == 0)
    fail(MPI_ERR_TOPOLOGY, "the grid has no dimensions");
  if (direction < 0 || direction >= grid.dimensions())
    fail(MPI_ERR_ARG, "direction %d is outside 0..%d", direction, grid.dimensions() - 1);
  const long long steps = disp;
  required(rank_source, "rank_source") = grid.shifted(comm.rank, direction, -steps);
  required(rank_dest, "rank_dest") = grid.shifted(comm.rank, direction, steps);
}

} // namespace weft::api
