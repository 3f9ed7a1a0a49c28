// What travels between ranks, and where it goes.
#pragma once

#include "base/compiler.h"

#include <algorithm>

namespace weft {

// Separates the messages of communicators, and of the subcontexts of one. Unique in the job.
using Context = std::uint64_t;

// What a receive is matched on.
struct Envelope {
  Context context;
  std::int32_t source; // a rank in the communicator
  std::int32_t tag;

  bool operator==(const Envelope &) const = default;
};

// The ranks over one parent have one block of mailbox numbers, indexed by thread number.
inline constexpr std::uint32_t max_team_size = 4096;
inline constexpr std::uint32_t max_mailbox_blocks = 16384 + 1;
// The first block holds the services; see p2p/service.h. This one is always there.
inline constexpr std::uint32_t service_mailbox = 0;
// The last block is for the endpoints of threads that share a rank.
inline constexpr std::uint32_t first_thread_mailbox = (max_mailbox_blocks - 1) * max_team_size;
constexpr bool is_service(std::uint32_t mailbox) { return mailbox < max_team_size; }

// Where an endpoint is. `process` and `mailbox` identify it; the rest depends on the team's layout.
struct Address {
  std::int32_t process; // a rank in MPICH's MPI_COMM_WORLD
  std::uint32_t mailbox;
  std::uint32_t place; // its processing unit in hwloc's order; known for this process only

  std::uint64_t identity() const { return static_cast<std::uint64_t>(process) << 32 | mailbox; }
  bool operator==(const Address &other) const { return identity() == other.identity(); }
};

enum class PacketKind : std::uint8_t {
  Eager,     // the payload is the message
  Rts,       // request to send: the message waits in the sender's buffer
  Pipelined, // a longer message: in a ring behind a Pipeline, in a frame as its attachment
  Cancel,    // the sender cancels the Rts in the payload
  Steering,  // about the flows of a conversation; see p2p/flows.h
  Forwarded, // between endpoints of a rank: the payload points at a packet of a flow
  Service,   // for the service of the receiving process; see p2p/service.h
  Cts,       // clear to send: the receiver asks for the bytes
  CopyHelp,  // in a ring: the receiver invites the sender to share the copy
  Data,      // in a ring: a piece of a message that a Cts has asked for
  Fin,       // in a ring: the sender's buffer is free again
  Credit,    // between channels: more eager bytes may be sent
};

struct Header {
  Envelope envelope;
  std::uint16_t size; // of the payload
  PacketKind kind;
  std::uint8_t element : 7;   // Datatype::element, for WEFT_CHECK
  std::uint8_t sequenced : 1; // the payload starts with a Serial
  // The carrier's own: the ready stamp in a ring, the mailbox on a VCI.
  std::uint32_t carrier;
};
static_assert(sizeof(Header) == 24);

// The place of a message in its flow; see p2p/flows.h.
struct Serial {
  std::uint64_t time; // of sending, if the conversation has several flows
  std::uint32_t generation;
  std::uint32_t number;
};

constexpr std::size_t serial_size(const Header &header) {
  return header.sequenced != 0 ? sizeof(Serial) : 0;
}

// The longest payload that shares a cache line with its header.
inline constexpr std::size_t inline_limit = cache_line - sizeof(Header);
// The longest message that is sent without waiting for its receive.
inline constexpr std::size_t eager_limit = 8192;
// With room for a Serial or a service's own header.
inline constexpr std::size_t payload_limit = eager_limit + 128;

// How a long message is cut up. The reader can begin only after the first piece, and each further
// one costs the hand-over of a line, so they grow.
struct Pieces {
  constexpr std::size_t next(std::size_t done, std::size_t size) const {
    return std::min(std::clamp<std::size_t>(done, first, longest), size - done);
  }

  std::uint32_t first = 0;
  std::uint32_t longest = 0;
};

// One side of a message that moves straight between two contiguous buffers.
struct Transfer {
  std::byte *data = nullptr;
  std::size_t size = 0;
  // Called once, on any thread, which may hold a VCI's lock.
  void (*on_done)(Transfer &, bool cancelled) = nullptr;
  Transfer *next_in_frame = nullptr;
};

struct Rts {
  Transfer *sender; // in the sender's process
  union {
    const std::byte *data;   // within a node: the sender's buffer, or null if that has gaps
    std::uint64_t early_tag; // between channels: the tag of bytes that are sent already, or 0
  };
  std::uint64_t size;
  std::int32_t process;
  std::uint32_t reply_to : 31; // the sender's mailbox within a node, else both channels
  // A standard send that would have left at once if its receiver had had room.
  bool is_held_back : 1 = false;
};
// A word of data fits into its cache line too.
static_assert(sizeof(Rts) + sizeof(double) <= inline_limit);

} // namespace weft
