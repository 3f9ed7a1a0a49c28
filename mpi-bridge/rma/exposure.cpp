#include "rma/exposure.h"

#include "rma/errand.h"

#include <cinttypes>

namespace weft::rma {

// The patience lets every rank take a shared lock twice, as two MPI_Win_lock_all would.
Exposure::Exposure(GroupRef members, int own_rank, bool is_dynamic)
    : group(std::move(members)), rank(own_rank), dynamic(is_dynamic), lock_(2 * group->size()) {}

bool Exposure::try_lock(bool exclusive) {
  const ObjectSection section(guard_);
  return lock_.try_acquire(exclusive);
}

bool Exposure::lock_or_enqueue(const LockClaim &claim) {
  const ObjectSection section(guard_);
  if (lock_.try_acquire(claim.exclusive))
    return true;
  lock_.enqueue(claim);
  return false;
}

void Exposure::unlock(Endpoint &caller) {
  std::vector<LockClaim> holders;
  {
    const ObjectSection section(guard_);
    holders = lock_.release();
  }
  for (const LockClaim &claim : holders) {
    if (claim.waiter != nullptr) {
      claim.granted->store(true, std::memory_order_release);
      claim.waiter->wake();
    } else {
      notify(caller, claim.reply);
    }
  }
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
}

bool Exposure::has_attached(Block block) {
  const ObjectSection section(guard_);
  // Regions may adjoin.
  for (auto address = reinterpret_cast<std::uintptr_t>(block.address);;) {
    const std::uintptr_t end = region_up_to(address).second;
    if (end <= address)
      return false;
    if (end - address >= block.size)
      return true;
    block.size -= end - address;
    address = end;
  }
}

} // namespace weft::rma
