#include "shm/inbox.h"

#include "base/machine.h"

namespace weft {

Inbox::Inbox(std::uint32_t mailbox) : Mailbox(shm::make_ring(mailbox), process.rank) {
  static constinit std::mutex entering;
  const std::lock_guard guard(entering);
  shm::own_mailboxes.set(mailbox, this);
}

void Inbox::move_here() { move_memory_here(ring_, ring_->size_with_annex()); }

} // namespace weft
