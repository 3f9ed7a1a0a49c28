// Rare, short messages between processes, on an ordinary private communicator that accepts
// wildcards. Any thread may call send_control and poll_control.
#pragma once

#include "base/compiler.h"

#include <array>
#include <mpi.h>
#include <type_traits>

namespace weft {

enum class ControlKind : std::uint8_t {
  FirstContact,
  EntryQuery,
  EntrySummary,
  DeadlockQuestion,
  DeadlockAnswer,
  Count
};

using ControlPayload = std::array<std::byte, 48>;
// Runs on the polling thread, with no lock of the transport held.
using ControlHandler = void (*)(int sender, const ControlPayload &payload);

void open_control(MPI_Comm comm);
void on_control(ControlKind kind, ControlHandler handler);

void send_control_payload(int process, ControlKind kind, const ControlPayload &payload);

template <class Message> void send_control(int process, ControlKind kind, const Message &message) {
  static_assert(std::is_trivially_copyable_v<Message> && sizeof message <= sizeof(ControlPayload));
  ControlPayload payload{};
  std::memcpy(payload.data(), &message, sizeof message);
  send_control_payload(process, kind, payload);
}

// True if a message was handled.
bool poll_control();

// For finding out when the job has fallen silent.
struct Traffic {
  std::int64_t sent = 0;
  std::int64_t received = 0;
  std::int64_t unfinished = 0;

  bool operator==(const Traffic &) const = default;
};
void add_control_traffic(Traffic &traffic);

// Ends the job if a call that carries Weft's own traffic has failed.
void check_transport(int code);

} // namespace weft
