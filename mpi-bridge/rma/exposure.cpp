#include "rma/exposure.h"

#include "p2p/service.h"
#include "shm/mailbox.h"

#include <cinttypes>

namespace weft::rma {
namespace {

// Counts the times that any memory of this process has ceased to be attached.
constinit std::atomic<std::uint64_t> detachments = 0;

// Bit 0 is the message handler's.
std::size_t waiter_bit(int origin) {
  return origin == Exposure::any_other_node ? 0 : 1 + origin % (WindowLock::Waiters().size() - 1);
}

} // namespace

Exposure::~Exposure() {
  ++detachments;
  if (shared_state_)
    shm::own_heap().release(*shared_state_, sizeof(SharedState));
}

shm::Offset Exposure::allocate_shared_state() {
  return shared_state_.emplace(shm::own_heap().allocate(sizeof(SharedState)));
}

WindowLock::Claim Exposure::claim_lock(const Target &target, bool exclusive, int origin) const {
  // The patience lets every rank take a shared lock twice, as two MPI_Win_lock_all would.
  return target.shared->lock.claim(exclusive, 2 * table->targets.size(), waiter_bit(origin));
}

void Exposure::release_lock(const Target &target) const {
  if (const auto waiters = target.shared->lock.release()) [[unlikely]]
    wake(target, *waiters);
}

void Exposure::wake(const Target &target, const WindowLock::Waiters &waiters) const {
  std::atomic_thread_fence(std::memory_order_seq_cst); // so that no sleeper is missed
  if (waiters[waiter_bit(any_other_node)])
    shm::mailbox_at(target.process, service_mailbox)->doorbell().ring_after_fence();
  for (const int origin : table->ranks_on_node)
    if (waiters[waiter_bit(origin)])
      shm::doorbell_of(group->members()[origin]).ring_after_fence();
}

Exposure::Region Exposure::region_up_to(std::uintptr_t address) const {
  for (auto region = attached_.upper_bound({address, UINTPTR_MAX}); region != attached_.begin();)
    if (--region; region->first != region->second)
      return *region;
  return {};
}

void Exposure::attach(std::uintptr_t base, std::size_t size) {
  const ObjectSection section(guard_);
  if (const auto [begin, end] = region_up_to(base + size - 1); size != 0 && end > base)
    fail(MPI_ERR_RMA_ATTACH,
         "%zu bytes at %#" PRIxPTR " overlap the %zu bytes attached at %#" PRIxPTR, size, base,
         end - begin, begin);
  attached_.emplace(base, base + size);
}

void Exposure::detach(std::uintptr_t base) {
  const ObjectSection section(guard_);
  const auto region = attached_.lower_bound({base, 0});
  if (region == attached_.end() || region->first != base)
    fail(MPI_ERR_BASE, "no memory is attached at %#" PRIxPTR, base);
  attached_.erase(region);
  ++detachments;
}

bool Exposure::has_attached(Block block) {
  // Threads that stay within the region that each has found last do not meet at the lock.
  static WEFT_THREAD_LOCAL struct {
    const Exposure *exposure;
    std::uint64_t detachments;
    std::uintptr_t begin, end;
  } last{};
  // Regions may adjoin.
  for (auto address = reinterpret_cast<std::uintptr_t>(block.address);;) {
    if (last.exposure != this || last.detachments != detachments.load() || address < last.begin ||
        address >= last.end) {
      const ObjectSection section(guard_);
      const auto [begin, end] = region_up_to(address);
      last = {this, detachments.load(), begin, end};
    }
    const std::uintptr_t end = last.end;
    if (end <= address)
      return false;
    if (end - address >= block.size)
      return true;
    block.size -= end - address;
    address = end;
  }
}

} // namespace weft::rma
