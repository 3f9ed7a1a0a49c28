#include "rma/window.h"

#include "coll/basic.h"
#include "comm/lookup.h"
#include "derive/duplicate.h"
#include "p2p/wait.h"
#include "rma/server.h"

namespace weft::rma {
namespace {

// What each rank tells all others. The pointers are valid in its process.
struct Introduction {
  Exposure *exposure;
  std::byte *base;
  MPI_Aint size;
  MPI_Aint displacement_unit;
  std::uint64_t segment;
  std::ptrdiff_t offset_in_segment;
  const std::shared_ptr<const std::vector<Target>> *targets;
  bool lacks_memory;
};

std::vector<Target> list_targets(const Comm &comm, std::span<const Introduction> all,
                                 const Memory &memory) {
  std::vector<Target> targets;
  targets.reserve(all.size());
  std::map<int, int> link_of_process;
  for (int rank = 0; const Introduction &each : all) {
    Target target{each.base, each.size, each.displacement_unit, nullptr, each.exposure, rank, -1};
    const int its_process = comm.peers[rank++].process;
    if (its_process != process.rank)
      target.link = link_of_process.try_emplace(its_process, link_of_process.size()).first->second;
    const bool in_segment = each.segment != 0 && each.segment == memory.segment;
    if (in_segment)
      target.base = memory.keeper.get() + each.offset_in_segment;
    if (in_segment || its_process == process.rank)
      target.granule_locks = memory.granule_locks();
    if (each.size == 0 && memory.keeper != nullptr)
      target.base = nullptr; // as from MPICH, which programs rely on
    targets.push_back(target);
  }
  return targets;
}

} // namespace

Window::Window(Comm &parent, int flavor, WindowHints hints)
    : owner(parent.owner), epochs(parent.size), flavor(flavor), comm(private_duplicate(parent)),
      hints(std::move(hints)), exposure(comm->group, comm->rank, flavor == MPI_WIN_FLAVOR_DYNAMIC),
      links_(comm->group->leaders().size() - 1) {
  if (!links_.empty())
    start_serving();
}

Window &Window::create(Comm &parent, int flavor, void *base, MPI_Aint size,
                       MPI_Aint displacement_unit, MPI_Info info) {
  if (parent.is_inter())
    fail(MPI_ERR_COMM, "a window needs an intracommunicator; see MPI_Intercomm_merge");
  if (size < 0)
    fail(MPI_ERR_SIZE, "size %ld is negative", size);
  if (displacement_unit <= 0)
    fail(MPI_ERR_DISP, "the displacement unit is %ld, but must be positive", displacement_unit);
  if (flavor == MPI_WIN_FLAVOR_CREATE && base == nullptr && size != 0)
    fail(MPI_ERR_ARG, "the base is a null pointer, but the size is %ld", size);
  WindowHints hints;
  hints.update(info);
  const MemoryWish wish = hints.wish_for(size);

  std::unique_ptr<Window> window(new Window(parent, flavor, std::move(hints)));
  if (flavor == MPI_WIN_FLAVOR_ALLOCATE)
    window->memory_ = allocate_memory(*window->comm, wish);
  else if (flavor == MPI_WIN_FLAVOR_SHARED)
    window->memory_ = allocate_shared_memory(*window->comm, wish);
  else
    window->memory_.base = static_cast<std::byte *>(base);
  window->predefined = {
      size, displacement_unit <= INT32_MAX ? static_cast<int>(displacement_unit) : MPI_UNDEFINED,
      flavor};
  window->meet_targets(size, displacement_unit);
  window->handle = handles_.add(window.get(), "windows");
  return *window.release();
}

void Window::meet_targets(MPI_Aint size, MPI_Aint displacement_unit) {
  exposure.granule_locks = memory_.granule_locks();
  const Introduction mine{&exposure,
                          memory_.base,
                          size,
                          displacement_unit,
                          memory_.segment,
                          memory_.segment != 0 ? memory_.base - memory_.keeper.get() : 0,
                          &shared_targets_,
                          flavor == MPI_WIN_FLAVOR_ALLOCATE && memory_.base == nullptr};
  std::vector<Introduction> all(comm->size);
  coll::allgather_bytes(*comm, &mine, sizeof mine, all.data());
  if (const auto failed = std::ranges::find_if(all, &Introduction::lacks_memory);
      failed != all.end())
    fail(MPI_ERR_NO_MEM, "rank %td cannot allocate %ld bytes", failed - all.begin(), failed->size);

  const int leader = comm->group->local_ranks().front();
  if (comm->rank == leader)
    shared_targets_ = std::make_shared<std::vector<Target>>(list_targets(*comm, all, memory_));
  coll::barrier(*comm);
  if (comm->rank != leader)
    shared_targets_ = *all[leader].targets;
  targets = *shared_targets_;
}

void Window::free(Window &window) {
  {
    const ObjectSection section(window.owner.lock);
    window.epochs.check_all_closed();
  }
  window.attributes.remove_all(window.handle);
  // Each rank's operations ended with its epochs, so after this nobody refers to the window.
  coll::barrier(*window.comm);
  handles_.remove(window.handle);
  delete &window;
}

void Window::check_handle_closely(MPI_Win handle, const Window *window) {
  if (window == nullptr)
    fail(MPI_ERR_WIN, "%#x is not a window, or has been freed", handle);
  bool is_own = false;
  try {
    is_own = may_act_as(window->owner);
  } catch (const Error &) {
    fail(MPI_ERR_WIN,
         "window %#x belongs to a thread rank, and is used outside that rank's regions", handle);
  }
  if (!is_own)
    fail(MPI_ERR_WIN,
         "window %#x belongs to its rank %d, which is another thread; each rank must keep the "
         "handle that it was given, for example in a variable declared inside the region",
         handle, window->comm->rank);
}

Link &Window::link_to(const Target &target) {
  const ObjectSection section(owner.lock);
  std::shared_ptr<Link> &link = links_[target.link];
  if (link == nullptr) [[unlikely]] {
    link = std::make_shared<Link>(*comm, target, exposure.dynamic, newest_link());
    newest_link_.store(link.get(), std::memory_order_release);
  }
  return *link;
}

void Window::progress_and_give_way() {
  const CallPause pause;
  if (!progress(owner))
    note_fruitless_test(owner);
}

} // namespace weft::rma
