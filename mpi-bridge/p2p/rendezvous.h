// How a message that was announced by an RTS gets to its receive, within a node.
//
// The receiver copies it straight from the sender's buffer, and invites the sender to share a long
// copy. Where it cannot reach that buffer, it answers with a CTS, and the sender streams the bytes
// through the receiver's ring. A FIN frees a sender that has not streamed. All functions are called
// under the lock of the rank that they work for.
#pragma once

#include "p2p/request.h"
#include "shm/mailbox.h"

#include <deque>
#include <vector>

namespace weft {

// The receive has matched, and its `size` is what fits. `carried` is null unless the bytes came
// with the RTS.
void fetch_within_node(Request &receive, const Rts &rts, const std::byte *carried);

// Tells the sender that its message has been received, or never will be.
void send_fin(const Rts &rts, bool cancelled);

// For the kinds CopyHelp, Cts, Data and Fin.
void accept_rendezvous_packet(Endpoint &endpoint, const Header &header, const std::byte *payload);

// The messages that one rank is streaming.
class Streams {
public:
  struct Stream {
    Request *send;
    std::uintptr_t receive; // in the receiver's process
    std::size_t offset;
    std::size_t size;
  };

  bool empty() const { return queues_.empty(); }
  void add(Mailbox &receiver, const Stream &stream);
  // True if a piece has left.
  bool advance();

private:
  // One for each receiver, so that a full ring holds up no other.
  struct Queue {
    Mailbox *receiver;
    std::deque<Stream> streams;
  };

  std::vector<Queue> queues_;
};

} // namespace weft
