// One send, receive or longer operation of a rank.
//
// A Request lives on a stack, inside an Operation, or in an endpoint's pool if the user has a
// handle for it. It must stay in place from its start until is_complete(). Any thread may complete
// it, and must not touch it afterwards.
#pragma once

#include "datatype/buffer.h"
#include "host/status.h"
#include "p2p/matcher.h"

#include <atomic>

namespace weft {

class Endpoint;
class Operation;
struct UnexpectedMessage;

// Where a message goes, and what its receive must match.
struct Route {
  Address to;
  Envelope envelope;
  bool may_overtake = false;
  int rank = MPI_UNDEFINED; // of the receiver, for reports
  // Only for a message of a flow, whose `to` may be another endpoint than the receiver's main one.
  std::uint32_t main_mailbox = 0;
  Serial serial{};

  WEFT_INLINE bool is_numbered() const { return serial.generation != 0; }
  Route unnumbered() const {
    return {{to.process, is_numbered() ? main_mailbox : to.mailbox, to.place},
            envelope,
            may_overtake,
            rank};
  }
};

// The endpoint whose progress completes a request. That of a posted receive may change, in an
// ExclusiveSection, while threads wait for it.
class RequestOwner {
public:
  explicit RequestOwner(Endpoint &endpoint) : endpoint_(&endpoint) {}

  WEFT_INLINE void set(Endpoint &endpoint) {
    endpoint_.store(&endpoint, std::memory_order_release);
  }
  WEFT_INLINE Endpoint *operator->() const { return endpoint_.load(std::memory_order_acquire); }
  WEFT_INLINE Endpoint &operator*() const { return *operator->(); }

private:
  std::atomic<Endpoint *> endpoint_;
};

enum class SendMode : std::uint8_t { Standard, Synchronous };

struct Request : MatchEntry, Transfer {
  enum class Kind : std::uint8_t { Unused, Send, Receive, Operation, Message };

  explicit Request(Endpoint &endpoint) : owner(endpoint) {}
  Request(const Request &) = delete;
  Request &operator=(const Request &) = delete;

  // The acquire pairs with the release in complete().
  WEFT_INLINE bool is_complete() const { return done.load(std::memory_order_acquire); }
  // For the owner's own thread, while it holds the lock or has not yet published the request.
  WEFT_INLINE void mark_complete() { done.store(true, std::memory_order_release); }
  // For any thread; wakes the owner.
  void complete();

  WEFT_INLINE void reset_as_send() {
    kind = Kind::Send;
    error = MPI_SUCCESS;
    cancelled = false;
  }

  // Throws what the request ended with, if anything.
  WEFT_INLINE void throw_if_failed() const {
    if (error != MPI_SUCCESS) [[unlikely]]
      throw_error();
  }
  // Leaves MPI_ERROR as it is.
  void fill_status(MPI_Status *status) const;

  // After a receive, `envelope` is the message's and `size` the bytes received.
  RequestOwner owner;
  std::atomic<bool> done = true;
  Kind kind = Kind::Unused;
  bool posted = false;     // a receive that stands in the matcher
  bool is_awaited = false; // a receive whose caller waits for it next
  bool cancelled = false;
  std::atomic<bool> copy_is_claimed = false; // of a send that either of two threads may copy
  std::uint8_t sent_element = 0;
  int error = MPI_SUCCESS;
  std::size_t sent_size = 0; // for the text of an error
  Buffer buffer;             // of a receive
  Route route{};             // of a send that has sent an RTS
  DatatypeHold hold;
  Bytes staging; // the packed form of a noncontiguous buffer

private:
  [[noreturn]] WEFT_COLD void throw_error() const;
};

inline void Request::fill_status(MPI_Status *status) const {
  set_status(status, envelope.source, envelope.tag, size, cancelled);
}

} // namespace weft
