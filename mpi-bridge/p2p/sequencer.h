// Restores the order of packets that took different VCIs, under WEFT_VCI_POLICY=round-robin.
// Used under the rank's lock.
#pragma once

#include "base/counters.h"
#include "shm/packet.h"

#include <map>
#include <unordered_map>
#include <vector>

namespace weft {

// Opens the payload of a sequenced packet.
struct SequenceNumber {
  std::uint64_t sender; // Address::identity()
  std::uint64_t number;
};

class Sequencer {
public:
  // The number of the next packet for a receiver; count it up once that packet is sent.
  std::uint64_t &next_for(const Address &receiver) { return sent_[receiver.identity()]; }

  // Calls `accept(header, payload)`, without the number, for this packet and for those that waited
  // for it; or keeps the packet, if it is early.
  template <class Accept> void receive(Header header, const std::byte *payload, Accept accept) {
    const auto sequence = load_as<SequenceNumber>(payload);
    payload += sizeof sequence;
    header.size -= sizeof sequence;
    header.sequenced = 0;
    Incoming &from = received_[sequence.sender];
    if (sequence.number != from.expected) {
      count(Counter::out_of_sequence_messages);
      from.early.emplace(sequence.number, Early{header, {payload, payload + header.size}});
      return;
    }
    accept(header, payload);
    while (auto waiting = from.early.extract(++from.expected))
      accept(waiting.mapped().header, waiting.mapped().payload.data());
  }

private:
  struct Early {
    Header header;
    std::vector<std::byte> payload;
  };
  struct Incoming {
    std::uint64_t expected = 0;
    std::map<std::uint64_t, Early> early;
  };

  std::unordered_map<std::uint64_t, std::uint64_t> sent_;
  std::unordered_map<std::uint64_t, Incoming> received_;
};

} // namespace weft
