// What a channel keeps for one channel of another process, from their first contact on.
#pragma once

#include "base/counters.h"
#include "net/credit.h"
#include "net/frame.h"
#include "net/transport.h"
#include "shm/protocols.h"

#include <deque>
#include <map>

namespace weft::net {

class Framer;

// A message or its Cancel, for a rank of another process.
struct Outgoing {
  // `carrier` is the mailbox, and `size` is left open. A message has the kind Rts.
  Header header;
  Rts rts{};                         // whose sender has the bytes
  Protocol protocol = Protocol::Rts; // if there is credit
  Serial serial{};
};

// What could not leave yet, for want of a connection or of credit. A message stays in its buffer.
struct Deferred : Outgoing {
  Counters *counters = nullptr;
  std::optional<std::vector<std::byte>> own_payload; // of a packet that is no message
};

// A frame from its first packet until the transport has sent it.
struct SendFrame final : Completion {
  void complete() override;
  void add_sender(Transfer &sender) { sender.next_in_frame = std::exchange(senders, &sender); }

  Framer *framer = nullptr;
  Transfer *senders = nullptr; // done when the frame is
  Frame frame;
};

struct EarlyFrame {
  std::vector<std::byte> frame;
  std::vector<std::byte> attachment;
};

struct Connection {
  enum class State : std::uint8_t {
    Contacting,
    Open,
    Fencing, // open, but this side's messages wait for those that took the trunk
    Closing, // this side has asked, and its messages wait for the answer
  };

  // Whether a packet can leave at once.
  bool is_clear() const { return state == State::Open && backlog == nullptr; }
  Deferred &defer(const Outgoing &outgoing) {
    if (backlog == nullptr)
      backlog = std::make_unique<std::deque<Deferred>>();
    return backlog->emplace_back(Deferred{outgoing, current_counters, {}});
  }

  ChannelId remote{};
  State state = State::Contacting;
  // Whether this side's messages for the remote channel's ranks take it, and not the trunk.
  bool is_route = false;
  bool has_detours = false;  // of a trunk: it has carried packets for other channels
  bool is_gathering = false; // its open frame waits for more packets
  std::uint32_t frames_sent = 0;
  std::uint32_t frames_taken = 0;
  std::uint32_t frames_at_last_search = UINT32_MAX; // of both, for idle connections
  // The connection must stay open while there are RTSs and requests for credit that have arrived
  // and are not yet dealt with, or while this side's request to connect awaits its answer.
  std::uint32_t open_answers = 0;
  std::uint32_t number = 0;        // among the connections of this channel
  std::uint32_t remote_number = 0; // among those of the remote channel
  ConnectionHandle handle = nullptr;
  SendCredit may_send;
  ReceiveCredit may_receive;
  // Each is null while it would be empty, which keeps an idle connection small.
  std::unique_ptr<SendFrame> open_frame;
  std::unique_ptr<std::deque<Deferred>> backlog;
  std::unique_ptr<std::map<std::uint32_t, EarlyFrame>> early_frames;
};

// Goes through the control plane, followed by the address of its sender's transport.
struct Contact {
  enum class Kind : std::uint8_t { Request, Accept, Refuse, Closed, KeptOpen };

  Kind kind;
  std::int32_t from_channel;
  std::int32_t to_channel;
  std::uint32_t packets; // of a request: see ConnectionBudget
  std::uint32_t number;  // Connection::number
  std::uint64_t credit_limit;
};

} // namespace weft::net
