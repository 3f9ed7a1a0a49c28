// The side of a window that a rank shows to origins. Any thread of its process may call anything:
// origins there do so directly, and the message handler does for those elsewhere.
#pragma once

#include "base/locking.h"
#include "comm/group.h"
#include "datatype/blocks.h"
#include "rma/direct_access.h"
#include "rma/targets.h"
#include "shm/heap.h"

#include <set>

namespace weft::rma {

class alignas(cache_line) Exposure {
public:
  Exposure(GroupRef members, int own_rank, Context context, bool is_dynamic)
      : group(std::move(members)), rank(own_rank), reply_context(context), dynamic(is_dynamic) {}
  ~Exposure();
  Exposure(const Exposure &) = delete;
  Exposure &operator=(const Exposure &) = delete;

  // Once. Returns where in this process's heap the SharedState lies.
  shm::Offset allocate_shared_state();
  const Target &self() const { return table->targets[rank]; }

  // These take any target on the node. `origin` is a rank on the node, or `any_other_node` for the
  // message handler. The doorbell of the origin, or of the handler, rings when the claim is
  // granted.
  static constexpr int any_other_node = -1;
  WindowLock::Claim claim_lock(const Target &target, bool exclusive, int origin) const;
  void release_lock(const Target &target) const;

  void attach(std::uintptr_t base, std::size_t size);
  void detach(std::uintptr_t base);
  bool has_attached(Block block);

  // Constant once the window exists.
  const GroupRef group;
  const int rank;
  const Context reply_context;
  const bool dynamic;
  std::shared_ptr<const TargetTable> table;
  std::shared_ptr<std::byte> private_memory;

  Registrations registrations; // last, so that they end before the memory is freed

private:
  using Region = std::pair<std::uintptr_t, std::uintptr_t>; // begin and end

  [[gnu::noinline]] void wake(const Target &target, const WindowLock::Waiters &waiters) const;
  // The attached region that is not empty and begins last at or before `address`, or an empty one.
  Region region_up_to(std::uintptr_t address) const;

  std::optional<shm::Offset> shared_state_;
  alignas(cache_line) ObjectLock guard_;
  std::multiset<Region> attached_;
};

} // namespace weft::rma
