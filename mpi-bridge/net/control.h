// Rare, short messages between processes, which need no channel. Any thread may send one.
#pragma once

#include "base/compiler.h"

#include <initializer_list>
#include <span>
#include <type_traits>

namespace weft {

enum class ControlKind : std::uint8_t {
  Contact,
  EntryQuery,
  EntrySummary,
  DeadlockQuestion,
  DeadlockAnswer,
  ReportRequest,
  ReportPart,
  Count
};

// It has no alignment, and is valid during the call.
using ControlPayload = std::span<const std::byte>;

class ControlListener {
public:
  // Runs on the polling thread, with no lock of the network held.
  virtual void receive(int sender, ControlKind kind, ControlPayload payload) = 0;

  // Before the network opens. The listener must last until it closes.
  void listen_for(std::initializer_list<ControlKind> kinds);

protected:
  ~ControlListener() = default;
};

void send_control_payload(int to, ControlKind kind, ControlPayload head, ControlPayload body);

template <class Message>
void send_control(int process, ControlKind kind, const Message &message, ControlPayload rest = {}) {
  static_assert(std::is_trivially_copyable_v<Message>);
  send_control_payload(process, kind, std::as_bytes(std::span(&message, 1)), rest);
}

} // namespace weft
