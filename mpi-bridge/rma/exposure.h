// The side of a window that a rank shows to origins. Any thread of its process may call anything:
// origins there do so directly, and the service does for those elsewhere.
#pragma once

#include "comm/group.h"
#include "p2p/endpoint.h"
#include "rma/atomics.h"
#include "rma/lock_queue.h"

#include <set>

namespace weft::rma {

struct LockClaim {
  bool exclusive;
  // An origin in this process waits for its flag, and any other for an empty message.
  Endpoint *waiter = nullptr;
  std::atomic<bool> *granted = nullptr;
  Route reply{};
};

class alignas(cache_line) Exposure {
public:
  Exposure(GroupRef members, int own_rank, bool is_dynamic);

  bool try_lock(bool exclusive);
  // True if the lock is held now; else the claim's origin is told when it is.
  bool lock_or_enqueue(const LockClaim &claim);
  // `caller` sends the message to a new holder in another process.
  void unlock(Endpoint &caller);

  void attach(std::uintptr_t base, std::size_t size);
  void detach(std::uintptr_t base);
  bool has_attached(Block block);

  // Constant once the window exists.
  const GroupRef group;
  const int rank;
  const bool dynamic;
  GranuleLocks *granule_locks = &private_memory_locks;

private:
  using Region = std::pair<std::uintptr_t, std::uintptr_t>; // begin and end

  // The attached region that is not empty and begins last at or before `address`, or an empty one.
  Region region_up_to(std::uintptr_t address) const;

  alignas(cache_line) ObjectLock guard_;
  LockQueue<LockClaim> lock_;
  std::multiset<Region> attached_;
};

} // namespace weft::rma
