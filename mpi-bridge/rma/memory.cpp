#include "rma/memory.h"

#include "coll/basic.h"
#include "host/node.h"

#include <cerrno>
#include <cinttypes>
#include <fcntl.h>
#include <random>
#include <sys/mman.h>
#include <system_error>
#include <unistd.h>

namespace weft::rma {
namespace {

// Far more than any machine maps, and small enough that sums do not overflow.
constexpr std::size_t size_limit = std::size_t{1} << 60;

std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

struct SegmentHeader {
  GranuleLocks granule_locks;
  // Short of the number expected if the processes do not see the same /dev/shm.
  std::atomic<int> processes;
};

// Ranks with the same `node` map one piece of memory, in which their parts lie in rank order.
class Mapping {
public:
  Mapping(Comm &comm, const MemoryWish &wish, int node)
      : comm_(comm), node_(node), plans_(comm.size) {
    const Plan mine{wish, node, static_cast<std::uint64_t>(now()) << 32 ^ random_number()};
    coll::allgather_bytes(comm, &mine, sizeof mine, plans_.data());
    for (const int leader : comm.group->leaders())
      processes_ += plans_[leader].node == node ? 1 : 0;
    lay_out();
  }

  bool spans_processes() const { return processes_ > 1; }

  // Collective; a rank that is not `wanted` only takes part. Without a keeper, failure() says why.
  Memory map(bool wanted) {
    const int leader = comm_.group->local_ranks().front();
    std::shared_ptr<std::byte> keeper;
    const Outcome mine{wanted ? open_and_map(comm_.rank == leader ? &keeper : nullptr) : 0,
                       &keeper};
    std::vector<Outcome> outcomes(comm_.size);
    coll::allgather_bytes(comm_, &mine, sizeof mine, outcomes.data());
    if (comm_.rank == leader && spans_processes())
      shm_unlink(name().c_str());

    Memory memory;
    for (int rank = 0; rank < comm_.size && error_number_ == 0; ++rank)
      error_number_ = plans_[rank].node == node_ ? outcomes[rank].error_number : 0;
    if (wanted && error_number_ == 0) {
      const std::shared_ptr<std::byte> &mapped = *outcomes[leader].keeper;
      if (!spans_processes() || header(mapped).processes.load() == processes_)
        memory = {mapped.get() + offset_, mapped, spans_processes() ? segment_ : 0};
    }
    coll::barrier(comm_); // the leader's `keeper` has been read
    return memory;
  }

  Error failure() const {
    if (error_number_ == 0)
      return {MPI_ERR_RMA_SHARED, "the ranks are not all on one node; split the communicator with "
                                  "MPI_Comm_split_type and MPI_COMM_TYPE_SHARED first"};
    return {MPI_ERR_NO_MEM, format("cannot get %zu bytes of %s: %s", total_,
                                   spans_processes() ? "/dev/shm" : "memory",
                                   std::generic_category().message(error_number_).c_str())};
  }

private:
  struct Plan {
    MemoryWish wish;
    int node;
    std::uint64_t proposed_segment;
  };
  struct Outcome {
    int error_number;
    const std::shared_ptr<std::byte> *keeper;
  };

  static std::uint64_t random_number() { return std::random_device()(); }
  static SegmentHeader &header(const std::shared_ptr<std::byte> &mapped) {
    return *reinterpret_cast<SegmentHeader *>(mapped.get());
  }
  std::string name() const { return format("/weft-window-%016" PRIx64, segment_); }

  void lay_out() {
    const bool apart =
        std::ranges::all_of(plans_, [](auto &plan) { return plan.wish.noncontiguous; });
    total_ = spans_processes() ? sizeof(SegmentHeader) : 0;
    for (int rank = 0; rank < comm_.size; ++rank) {
      const Plan &plan = plans_[rank];
      if (plan.node != node_)
        continue;
      if (apart || segment_ == 0) {
        const std::size_t alignment = std::max(plan.wish.alignment, page_size());
        alignment_ = std::max(alignment_, alignment);
        total_ = round_up(total_, alignment);
      }
      if (segment_ == 0)
        segment_ = plan.proposed_segment | 1;
      if (rank == comm_.rank)
        offset_ = total_;
      total_ = std::min(total_ + plan.wish.size, size_limit);
    }
  }

  // Returns an error number. One rank of each process passes `keeper`.
  int open_and_map(std::shared_ptr<std::byte> *keeper) const {
    if (!spans_processes())
      return keeper != nullptr ? map_file(-1, *keeper) : 0;
    const int file = shm_open(name().c_str(), O_RDWR | O_CREAT, S_IRUSR | S_IWUSR);
    if (file < 0)
      return errno;
    // Reserving its own part puts the pages near the rank, and turns a full /dev/shm into an error
    // now instead of a SIGBUS later.
    int error_number = reserve(file, offset_, plans_[comm_.rank].wish.size);
    if (error_number == 0 && keeper != nullptr)
      error_number = reserve(file, 0, sizeof(SegmentHeader));
    if (error_number == 0 && keeper != nullptr)
      error_number = map_file(file, *keeper);
    if (error_number == 0 && keeper != nullptr)
      header(*keeper).processes.fetch_add(1);
    close(file);
    return error_number;
  }

  static int reserve(int file, std::size_t offset, std::size_t size) {
    int error_number = size != 0 ? EINTR : 0;
    while (error_number == EINTR)
      error_number = posix_fallocate(file, static_cast<off_t>(offset), static_cast<off_t>(size));
    return error_number;
  }

  int map_file(int file, std::shared_ptr<std::byte> &keeper) const {
    const std::size_t length = total_ + alignment_;
    void *room = mmap(nullptr, length, file < 0 ? PROT_READ | PROT_WRITE : PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
      return errno;
    std::byte *start =
        offset_address(nullptr, round_up(reinterpret_cast<std::uintptr_t>(room), alignment_));
    keeper.reset(start, [room, length](std::byte *) { munmap(room, length); });
    const bool mapped = file < 0 || mmap(start, total_, PROT_READ | PROT_WRITE,
                                         MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED;
    return mapped ? 0 : errno;
  }

  Comm &comm_;
  const int node_;
  std::vector<Plan> plans_;
  int processes_ = 0;
  std::uint64_t segment_ = 0;
  std::size_t alignment_ = 0;
  std::size_t offset_ = 0;
  std::size_t total_ = 0;
  int error_number_ = 0;
};

} // namespace

Memory allocate_memory(Comm &comm, const MemoryWish &wish) {
  if (comm.group->leaders().size() > 1) {
    Mapping mapping(comm, {wish.size, wish.alignment, true}, node_identity());
    if (Memory memory = mapping.map(mapping.spans_processes()); memory.keeper != nullptr)
      return memory;
  }
  // Whole cache lines, so that no other data shares one with the window.
  const std::size_t alignment = std::max(wish.alignment, cache_line);
  auto *base = static_cast<std::byte *>(
      std::aligned_alloc(alignment, round_up(std::max<std::size_t>(wish.size, 1), alignment)));
  return {base, {base, std::free}, 0};
}

Memory allocate_shared_memory(Comm &comm, const MemoryWish &wish) {
  Mapping mapping(comm, wish, 0);
  Memory memory = mapping.map(true);
  if (memory.keeper == nullptr)
    throw mapping.failure();
  return memory;
}

} // namespace weft::rma
