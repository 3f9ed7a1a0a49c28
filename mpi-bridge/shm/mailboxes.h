// Finds the inbox of a rank of this process from the mailbox number in its Address.
#pragma once

#include "base/handles.h"
#include "shm/inbox.h"

namespace weft {

// The ranks over one parent have one block of numbers, indexed by thread number.
inline constexpr std::uint32_t max_team_size = 4096;
inline constexpr std::uint32_t max_mailbox_blocks = 16384;

// The first block holds only this one.
inline constexpr std::uint32_t service_mailbox = 0;

// An entry is set once, before any other rank learns its number, and its inbox is never destroyed.
inline constinit SparseArray<Inbox, max_team_size * max_mailbox_blocks> mailboxes;

WEFT_INLINE Inbox &inbox_of(std::uint32_t mailbox) { return *mailboxes.get(mailbox); }

} // namespace weft
