#include "rma/setup.h"

#include "base/causality.h"
#include "coll/basic.h"
#include "net/network.h"
#include "p2p/service.h"
#include "shm/node.h"

#include <algorithm>

namespace weft::rma {
namespace {

// What each rank tells every process. The pointers are valid only in the rank's own process.
struct RankInfo {
  Exposure *exposure;
  std::byte *base;
  MemoryRequest request;
  MPI_Aint displacement_unit;
  shm::Offset shared_state;
};

// What each rank tells every process once it has tried to get its memory.
struct Outcome {
  bool has_failed;
  MemoryKey memory; // from the lowest rank of a node
};

struct Verdict {
  int failed; // the first such rank, or the communicator's size
  bool has_new_mappings;
};

// Where the ranks are, as seen from this process.
struct Spread {
  explicit Spread(const Comm &comm) {
    for (const int leader : comm.group->leaders()) {
      const int its_process = comm.peers[leader].process;
      const bool is_neighbour = shm::is_neighbour(its_process);
      has_neighbours |= is_neighbour;
      if (is_neighbour || its_process == process.rank)
        lowest_on_node = std::min(lowest_on_node, leader);
      else
        has_other_nodes = true;
    }
  }

  int lowest_on_node = INT_MAX;
  bool has_neighbours = false;
  bool has_other_nodes = false;
};

class Setup {
public:
  Setup(Comm &comm, int flavor)
      : comm_(comm), spread_(comm),
        allocates_(flavor == MPI_WIN_FLAVOR_ALLOCATE || flavor == MPI_WIN_FLAVOR_SHARED),
        maps_node_(flavor == MPI_WIN_FLAVOR_SHARED || (allocates_ && spread_.has_neighbours)) {
    if (flavor == MPI_WIN_FLAVOR_SHARED && spread_.has_other_nodes)
      fail(MPI_ERR_RMA_SHARED, "the ranks are not all on one node; split the communicator with "
                               "MPI_Comm_split_type and MPI_COMM_TYPE_SHARED first");
  }

  void run(RankInfo mine) {
    attempt(comm_.rank, mine.request.size, [&] { prepare(mine); });
    coll::gather_once(comm_, mine, [&](const std::vector<RankInfo> &all) { return share(all); });
    // After this, every process has mapped the memory and is ready for messages.
    Verdict verdict = exchange_outcomes();
    if (verdict.has_new_mappings && verdict.failed == comm_.size)
      verdict = exchange_outcomes();
    if (verdict.failed == comm_.size)
      return;
    coll::broadcast_bytes(comm_, failure_.data(), failure_.size(), verdict.failed);
    fail(MPI_ERR_NO_MEM, "%s", failure_.data());
  }

private:
  // A failure must not keep a rank from the collectives that follow.
  template <class Step> void attempt(int rank, std::size_t size, Step step) {
    try {
      step();
    } catch (const Error &error) {
      if (failure_[0] == '\0')
        std::snprintf(failure_.data(), failure_.size(), "rank %d cannot allocate %zu bytes: %s",
                      rank, size, error.what());
    }
  }

  void prepare(RankInfo &mine) {
    mine.shared_state = mine.exposure->allocate_shared_state();
    if (allocates_ && !maps_node_)
      mine.base = (mine.exposure->private_memory = allocate_private_part(mine.request)).get();
  }

  // One rank does this for its process.
  bool share(const std::vector<RankInfo> &all) {
    const auto table = table_ = std::make_shared<TargetTable>();
    table->targets.reserve(all.size());
    for (int rank = 0; rank < comm_.size; ++rank) {
      const Target &target = table->targets.emplace_back(describe(rank, all[rank]));
      if (target.process == process.rank || shm::is_neighbour(target.process))
        table->ranks_on_node.push_back(rank);
    }
    largest_ = std::ranges::max(table->ranks_on_node, {},
                                [&](int rank) { return all[rank].request.size; });
    attempt(largest_, all[largest_].request.size, [&] { map_node(*table, all); });
    for (const int rank : comm_.group->local_ranks())
      all[rank].exposure->table = table;
    told_other_process.has_happened();
    return true;
  }

  Target describe(int rank, const RankInfo &info) const {
    const int its_process = comm_.peers[rank].process;
    const bool is_here = its_process == process.rank;
    const bool can_attach = shm::is_neighbour(its_process) && shm::has_cross_memory();
    return {.base = is_here && (!allocates_ || info.request.size != 0) ? info.base : nullptr,
            .size = static_cast<MPI_Aint>(info.request.size),
            .displacement_unit = info.displacement_unit,
            .shared = nullptr,
            .exposure = info.exposure,
            .base_there = can_attach ? info.base : nullptr,
            .rank = rank,
            .process = its_process,
            .node_index = -1,
            .is_mapped = is_here};
  }

  void map_node(TargetTable &table, const std::vector<RankInfo> &all) {
    std::vector<MemoryRequest> requests;
    for (const int rank : table.ranks_on_node) {
      Target &target = table.targets[rank];
      target.shared =
          reinterpret_cast<SharedState *>(shm::resolve(target.process, all[rank].shared_state));
      target.node_index = static_cast<int>(requests.size());
      requests.push_back(all[rank].request);
    }
    if (!maps_node_)
      return;
    memory_ = std::make_unique<NodeMemory>(requests);
    if (!spread_.has_neighbours)
      memory_->map_for_this_process();
    else if (comm_.rank == spread_.lowest_on_node)
      made_ = memory_->make_for_neighbours();
    else
      return; // exchange_outcomes() opens it
    place_parts();
  }

  Verdict exchange_outcomes() {
    const Outcome mine{failure_[0] != '\0', std::exchange(made_, {})};
    return *coll::gather_once(comm_, mine, [&](const std::vector<Outcome> &all) {
      const int maker = spread_.lowest_on_node;
      if (all[maker].memory.exists() && maker != comm_.rank && !mine.has_failed)
        attempt(largest_, table_->targets[largest_].size, [&] {
          memory_->open(comm_.peers[maker].process, all[maker].memory);
          place_parts();
        });
      return Verdict{
          static_cast<int>(std::ranges::find_if(all, &Outcome::has_failed) - all.begin()),
          std::ranges::any_of(all, &MemoryKey::exists, &Outcome::memory)};
    });
  }

  void place_parts() {
    table_->mapping = memory_->mapping;
    for (std::size_t index = 0; index < memory_->offsets.size(); ++index) {
      Target &target = table_->targets[table_->ranks_on_node[index]];
      // An empty part has no address, as from MPICH, which programs rely on.
      target.base = target.size != 0 ? table_->mapping.get() + memory_->offsets[index] : nullptr;
      target.is_mapped = true;
    }
    told_other_process.has_happened();
  }

  Comm &comm_;
  const Spread spread_;
  const bool allocates_;
  const bool maps_node_; // the parts of a node's ranks lie in one mapping
  // In the rank that leads its process.
  std::shared_ptr<TargetTable> table_;
  std::unique_ptr<NodeMemory> memory_;
  MemoryKey made_;
  int largest_ = 0; // the rank of the node that asks for most
  std::array<char, 256> failure_{};
};

} // namespace

void set_up_window(Comm &comm, Exposure &exposure, int flavor, void *base,
                   const MemoryRequest &request, MPI_Aint displacement_unit) {
  RankInfo mine{&exposure, static_cast<std::byte *>(base), request, displacement_unit, 0};
  mine.request.noncontiguous |= flavor == MPI_WIN_FLAVOR_ALLOCATE;
  if (has_network())
    start_channel_services();
  Setup(comm, flavor).run(mine);
}

} // namespace weft::rma
