// Enters the user's messages in the timeline of the rank that the thread acts as.
#pragma once

#include "base/counters.h"
#include "shm/packet.h"

namespace weft {

// Weft's own messages, such as those of collectives, set the low bits of their context.
constexpr bool is_user_context(Context context) { return context % 16 == 0; }

WEFT_COLD void record_message(EventKind kind, const Envelope &envelope, int peer, std::size_t size);

WEFT_INLINE void trace_message(EventKind kind, const Envelope &envelope, int peer,
                               std::size_t size) {
  if (current_counters != nullptr) [[unlikely]]
    record_message(kind, envelope, peer, size);
}

} // namespace weft
