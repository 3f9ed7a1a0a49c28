#include "program.h"
#include <algorithm>

namespace {

std::vector<int> worldRanks(MPI_Comm comm, decltype(MPI_Comm_group) *getGroup) {
  MPI_Group group, world;
  int size;
  getGroup(comm, &group);
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_size(group, &size);
  std::vector<int> ranks(size), translated(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  MPI_Group_translate_ranks(group, size, ranks.data(), world, translated.data());
  MPI_Group_free(&group);
  MPI_Group_free(&world);
  return translated;
}

// Records a new communicator, runs steps on it and frees it.
void use(const Team &parent, MPI_Comm comm, Random random, bool isSecondGroup = false) {
  parent.journal.write("is a member", comm != MPI_COMM_NULL);
  if (comm == MPI_COMM_NULL)
    return;
  Team team(comm, parent.journal, isSecondGroup);
  team.depth = parent.depth + 1;
  int likeness, topology;
  MPI_Comm_compare(parent.comm, comm, &likeness);
  MPI_Topo_test(comm, &topology);
  team.journal.write("likeness", likeness);
  team.journal.write("topology", topology);
  team.journal.write("members", worldRanks(comm, MPI_Comm_group));
  if (team.isInter)
    team.journal.write("remote members", worldRanks(comm, MPI_Comm_remote_group));
  int steps = random.between(1, 4);
  runSteps(team, random, steps);
  MPI_Comm_free(&comm);
}

MPI_Group randomSubgroup(const Team &team, Random random) {
  MPI_Group all, parts[2], result;
  MPI_Comm_group(team.comm, &all);
  for (MPI_Group &part : parts) {
    std::vector<int> order = random.permutation(team.size);
    auto select = random.pick({MPI_Group_incl, MPI_Group_incl, MPI_Group_excl});
    select(all, random.between(1, team.size), order.data(), &part);
  }
  random.pick({MPI_Group_union, MPI_Group_union, MPI_Group_intersection, MPI_Group_difference})(
      parts[0], parts[1], &result);
  for (MPI_Group group : {all, parts[0], parts[1]})
    MPI_Group_free(&group);
  return result;
}

void deriveGrid(const Team &team, Random random) {
  const int axes = random.between(1, 3);
  std::vector<int> sizes(axes), periodic(axes), kept(axes), position(axes);
  const int members = random.oneIn(4) ? random.between(1, team.size) : team.size;
  MPI_Dims_create(members, axes, sizes.data());
  for (int axis = 0; axis < axes; axis++)
    periodic[axis] = random.oneIn(2), kept[axis] = random.oneIn(2);
  MPI_Comm parent = team.comm, grid = MPI_COMM_NULL, slice;
  // MPICH leaves a grid with its parent's group, even if the grid is smaller.
  if (onPlainMpich)
    MPI_Comm_split(team.comm, team.rank < members ? 0 : MPI_UNDEFINED, 0, &parent);
  if (parent != MPI_COMM_NULL)
    MPI_Cart_create(parent, axes, sizes.data(), periodic.data(), 0, &grid);
  if (parent != MPI_COMM_NULL && parent != team.comm)
    MPI_Comm_free(&parent);
  if (grid != MPI_COMM_NULL) {
    std::vector<int> neighbours(2 * axes);
    for (int axis = 0; axis < axes; axis++)
      MPI_Cart_shift(grid, axis, 1, &neighbours[2 * axis], &neighbours[2 * axis + 1]);
    MPI_Cart_coords(grid, team.rank, axes, position.data());
    team.journal.write("neighbours", neighbours);
    team.journal.write("position", position);
    runNeighbourCollectives(Team(grid, team.journal), random.split(), neighbours, neighbours);
    MPI_Cart_sub(grid, kept.data(), &slice);
    use(team, slice, random.split());
  }
  use(team, grid, random.split());
}

void deriveGraph(const Team &team, Random random) {
  const bool distributed = random.oneIn(2);
  std::vector<std::vector<int>> in(team.size), out(team.size);
  for (int left = random.below(3 * team.size); left > 0; left--) {
    int from = random.below(team.size), to = random.below(team.size);
    out[from].push_back(to), in[to].push_back(from);
    if (!distributed)
      out[to].push_back(from);
  }

  MPI_Comm graph;
  const std::vector<int> &destinations = out[team.rank];
  const std::vector<int> &sources = distributed ? in[team.rank] : destinations;
  if (distributed) {
    MPI_Dist_graph_create_adjacent(team.comm, sources.size(), sources.data(), MPI_UNWEIGHTED,
                                   destinations.size(), destinations.data(), MPI_UNWEIGHTED,
                                   MPI_INFO_NULL, 0, &graph);
  } else {
    std::vector<int> ends, edges;
    for (const std::vector<int> &neighbours : out) {
      edges.insert(edges.end(), neighbours.begin(), neighbours.end());
      ends.push_back(edges.size());
    }
    edges.push_back(0);
    MPI_Graph_create(team.comm, team.size, ends.data(), edges.data(), 0, &graph);
  }
  runNeighbourCollectives(Team(graph, team.journal), random.split(), sources, destinations);
  use(team, graph, random.split());
}

} // namespace

void deriveCommunicator(const Team &team, Random random) {
  Random mine = random.of(team.self());
  MPI_Comm comm;
  int colour = 0, way = random.below(team.isInter ? 6 : 8);
  if (way == 0) {
    MPI_Comm_dup(team.comm, &comm);
  } else if (way == 1) {
    std::vector<MPI_Request> request(1);
    MPI_Comm_idup(team.comm, &comm, request.data());
    complete(request, mine);
  } else if (way <= 4) {
    int colours = random.between(1, 3);
    colour = mine.oneIn(8) ? MPI_UNDEFINED : mine.below(colours);
    MPI_Comm_split(team.comm, colour, mine.between(-2, 2), &comm);
  } else if (way <= 6) {
    MPI_Group group = randomSubgroup(team, random.split().of(team.first));
    if (way == 5)
      MPI_Comm_create(team.comm, group, &comm);
    else
      MPI_Comm_create_group(team.comm, group, 3, &comm);
    MPI_Group_free(&group);
  } else {
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
  }
  use(team, comm, random.split().of(colour), team.first > 0);
}

void deriveTopology(const Team &team, Random random) {
  auto derive = random.pick({deriveGrid, deriveGraph});
  derive(team, random);
}

void deriveIntercommunicator(const Team &team, Random random) {
  if (team.size < 2)
    return;
  std::vector<int> order = random.permutation(team.size);
  const int cut = random.between(1, team.size - 1);
  // MPICH's collectives hang unless one group starts below all of the other, and the other above.
  const std::vector<int> world = worldRanks(team.comm, MPI_Comm_group);
  auto isBelow = [&](int a, int b) { return world[a] < world[b]; };
  std::swap(order[0], *std::min_element(order.begin(), order.end(), isBelow));
  std::swap(order[cut], *std::max_element(order.begin(), order.end(), isBelow));
  const int leaders[] = {random.below(cut), random.between(cut, team.size - 1)};
  const int place = std::find(order.begin(), order.end(), team.rank) - order.begin();
  const int side = place >= cut;

  MPI_Comm half, inter, merged;
  MPI_Comm_split(team.comm, side, place, &half);
  MPI_Intercomm_create(half, leaders[side] - side * cut, team.comm, order[leaders[!side]], 5,
                       &inter);
  MPI_Comm_free(&half);
  MPI_Intercomm_merge(inter, side != random.below(2), &merged);
  use(team, inter, random.split(), side);
  use(team, merged, random.split());
}
