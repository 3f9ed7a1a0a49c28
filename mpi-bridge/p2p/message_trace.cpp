#include "p2p/message_trace.h"

namespace weft {

void record_message(EventKind kind, const Envelope &envelope, int peer, std::size_t size) {
  Timeline *timeline = current_counters->timeline;
  if (timeline == nullptr || !is_user_context(envelope.context))
    return;
  const Nanoseconds time = now();
  timeline->record(
      {kind, kind == EventKind::Send ? "send" : "receive", time, time, peer, envelope.tag, size});
}

} // namespace weft
