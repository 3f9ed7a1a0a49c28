// How the bytes of one endpoint's messages move within a node, once their RTS has matched.
//
// The receiver either copies straight from the sender's buffer, or answers with a CTS, whichever
// has been faster. After a CTS, a thread writes straight into the receiver's buffer; another
// process, or one with gaps in a buffer, streams the bytes through the receiver's ring. If a sender
// does neither because it computes, a receiver that can copy directly takes over. All is called
// under the endpoint's lock, unless it says otherwise.
#pragma once

#include "base/trial.h"
#include "p2p/request.h"
#include "shm/mailbox.h"

#include <deque>
#include <vector>

namespace weft {

class NodeTransfers {
public:
  // As in p2p/rendezvous.h.
  void fetch(Request &receive, const Rts &rts, bool is_polling);

  // For the kinds Cts, Data and Fin.
  void accept(const Header &header, const std::byte *payload);

  // Whether advance() has anything to do. That returns whether bytes have moved.
  bool has_streams() const { return !outgoing_.empty() || !incoming_.empty(); }
  bool is_sending() const { return !outgoing_.empty(); }
  bool advance();

  // The rest needs no lock. The first two come before and after an RTS.
  static void prepare(Request &send, const Buffer &buffer);
  void note_rts_sent() { unanswered_.fetch_add(1, std::memory_order_relaxed); }
  bool has_unanswered_rts() const { return unanswered_.load(std::memory_order_relaxed) > 0; }

private:
  struct Outgoing {
    Request *send;
    std::uint64_t number; // the receiver's
    std::size_t offset;
    std::size_t size;
    Pieces pieces;
    std::byte *destination; // null if the bytes go through the ring
  };
  struct Incoming {
    Request *receive;
    Rts rts;
    std::uint64_t number;
    bool is_in_place;
    bool may_take_over;
    Trial trial;
    std::size_t sent_before; // when the trial began
    std::size_t received_before;
    std::size_t offset = 0;
    std::size_t fetched = 0; // of what the sender has written in place
  };
  // The streams between two endpoints move one after the other. A stalled peer holds up no other.
  template <class Stream> struct Queue {
    Mailbox *peer;
    std::deque<Stream> streams = {};
    Nanoseconds idle_since = 0;
  };

  void take_piece(const Header &header, const std::byte *payload);
  void end_oldest(Queue<Incoming> &queue);
  void take_fin(const std::byte *payload);
  void write_in_place(Queue<Outgoing> &queue);
  bool send_piece(Queue<Outgoing> &queue);
  static bool fetch_written_lines(Queue<Incoming> &queue);
  bool take_over_if_stalled(Queue<Incoming> &queue);

  std::vector<Queue<Outgoing>> outgoing_;
  std::vector<Queue<Incoming>> incoming_;
  std::uint64_t streams_asked_for_ = 0;
  std::size_t bytes_sent_ = 0;
  std::size_t bytes_received_ = 0;
  std::atomic<int> unanswered_ = 0;
};

} // namespace weft
