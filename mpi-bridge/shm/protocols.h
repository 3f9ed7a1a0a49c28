// The one table that leads from a message's distance, layout and size to its protocol and to the
// way in which it is copied. weft-info prints it.
#pragma once

#include "base/peer_copy.h"
#include "shm/packet.h"

namespace weft {

// Each of these three is a set of bits, of which a message has one.
enum class Distance : std::uint8_t { AddressSpace = 1, Node = 2, Local = 3, Network = 4, Any = 7 };
// A message counts as having gaps if any of its buffers that is known by then has them.
enum class Packing : std::uint8_t { Contiguous = 1, Gaps = 2, Any = 3 };
enum class Occasion : std::uint8_t {
  Send = 1,            // a standard send starts
  SynchronousSend = 2, // starts
  AnySend = 3,
  Match = 4,      // an RTS without data has met its receive
  DirectCopy = 8, // the receiver does not leave the copy to the sender
};

enum class Protocol : std::uint8_t {
  Inline,        // in the cache line that announces it
  Eager,         // through the receiver's ring, or in a frame
  Pipelined,     // through the ring, which the receiver reads while the sender writes
  Attached,      // behind a frame, straight from the sender's buffer
  RtsWithData,   // the send ends when the receiver answers
  Rts,           // the data waits for its receive; also for any send that finds no room
  SenderWrites,  // into the receiver's buffer, while the receiver fetches what has landed
  Streamed,      // through the ring, in a packet for each piece
  ReceiverReads, // from the sender's buffer
  BothCopy,      // from buffer to buffer, from either end
  Transport,     // as the network's library sees fit
};

enum class Stores : std::uint8_t { Cached, Measured };

struct ProtocolRule {
  Occasion occasion;
  Distance distance;
  Packing packing;
  std::size_t longest;
  Protocol protocol;
  Stores stores = Stores::Cached; // see copy_to_peer()
  Pieces pieces = {};
};

// The first rule that fits holds. After a match, the rules SenderWrites and Streamed are on trial
// against a direct copy. Where none is possible, ReceiverReads becomes Streamed.
//
// Pieces are shorter where packing takes time. Between processes, each piece of a direct copy is a
// system call, and a pipeline is worth its second copy for longer.
inline constexpr auto protocol_rules = [] {
  using enum Occasion;
  using enum Protocol;
  using enum Stores;
  using D = Distance;
  using P = Packing;
  constexpr std::uint32_t K = 1024;
  constexpr std::size_t any = SIZE_MAX;
  // clang-format off
  return std::to_array<ProtocolRule>({
      {Send,            D::Local,        P::Any,        inline_limit,       Inline},
      {Send,            D::Local,        P::Contiguous, longest_plain_copy, Eager},
      {Send,            D::Local,        P::Contiguous, eager_limit,        Eager,         Measured},
      {Send,            D::Local,        P::Gaps,       4 * K,              Eager,         Measured},
      {Send,            D::Local,        P::Gaps,       64 * K,             Pipelined,     Measured, {4 * K, 8 * K}},
      {Send,            D::AddressSpace, P::Contiguous, 64 * K,             Pipelined,     Measured, {16 * K, 32 * K}},
      {Send,            D::Node,         P::Contiguous, 128 * K,            Pipelined,     Measured, {16 * K, 32 * K}},
      {Send,            D::Network,      P::Any,        eager_limit,        Eager},
      {Send,            D::Network,      P::Any,        64 * K,             Attached},
      {SynchronousSend, D::Local,        P::Any,        eager_limit,        RtsWithData,   Measured},
      {SynchronousSend, D::Network,      P::Any,        eager_limit,        RtsWithData},
      {AnySend,         D::Any,          P::Any,        any,                Rts},

      {Match,           D::Local,        P::Any,        eager_limit,        ReceiverReads, Measured, {8 * K, 8 * K}},
      {Match,           D::Local,        P::Gaps,       any,                Streamed,      Measured, {16 * K, 32 * K}},
      {Match,           D::AddressSpace, P::Contiguous, 128 * K,            SenderWrites,  Measured, {16 * K, 32 * K}},
      {Match,           D::AddressSpace, P::Contiguous, any,                SenderWrites,  Measured, {32 * K, 64 * K}},
      {Match,           D::Node,         P::Contiguous, 128 * K,            Streamed,      Measured, {16 * K, 32 * K}},
      {Match,           D::Node,         P::Contiguous, any,                Streamed,      Measured, {32 * K, 60 * K}},
      {Match,           D::Network,      P::Any,        any,                Transport},

      {DirectCopy,      D::Local,        P::Any,        32 * K - 1,         ReceiverReads},
      {DirectCopy,      D::AddressSpace, P::Any,        any,                BothCopy,      Measured, {16 * K, 16 * K}},
      {DirectCopy,      D::Node,         P::Any,        any,                BothCopy,      Cached,   {128 * K, 128 * K}},
  });
  // clang-format on
}();

// With constant arguments, the search compiles to a few comparisons of the size.
WEFT_INLINE constexpr const ProtocolRule &protocol_for(Occasion occasion, Distance distance,
                                                       Packing packing, std::size_t size) {
  const auto holds = [](auto set, auto value) {
    return (static_cast<unsigned>(set) & static_cast<unsigned>(value)) != 0;
  };
#pragma GCC unroll 32
  for (const ProtocolRule &rule : protocol_rules)
    if (holds(rule.occasion, occasion) && holds(rule.distance, distance) &&
        holds(rule.packing, packing) && size <= rule.longest)
      return rule;
  __builtin_unreachable();
}

} // namespace weft
