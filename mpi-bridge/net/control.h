// Rare, short messages between processes, which need no channel. Any thread may send one.
#pragma once

#include "base/compiler.h"

#include <span>
#include <type_traits>

namespace weft {

enum class ControlKind : std::uint8_t {
  Contact,
  EntryQuery,
  EntrySummary,
  DeadlockQuestion,
  DeadlockAnswer,
  Count
};

// It has no alignment, and is valid during the call.
using ControlPayload = std::span<const std::byte>;
// Runs on the polling thread, with no lock of the network held.
using ControlHandler = void (*)(int sender, const ControlPayload &payload);

// Before the network opens.
void on_control(ControlKind kind, ControlHandler handler);

void send_control_payload(int process, ControlKind kind, ControlPayload head, ControlPayload body);

template <class Message>
void send_control(int process, ControlKind kind, const Message &message, ControlPayload rest = {}) {
  static_assert(std::is_trivially_copyable_v<Message>);
  send_control_payload(process, kind, std::as_bytes(std::span(&message, 1)), rest);
}

} // namespace weft
