// One send, receive or longer operation of a rank.
//
// A Request lives on a stack, inside an Operation, or in an endpoint's pool if the user has a
// handle for it. It must stay in place from its start until is_complete(). Any thread may complete
// it, and must not touch it afterwards.
#pragma once

#include "datatype/buffer.h"
#include "host/status.h"
#include "p2p/matcher.h"
#include "p2p/route.h"

#include <atomic>

namespace weft {

class Endpoint;
class Operation;
struct UnexpectedMessage;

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

// What a waiting thread looks at.
struct CompletionState {
  // The acquire pairs with the release in mark_complete().
  WEFT_INLINE bool is_complete() const { return done.load(std::memory_order_acquire); }
  // For the owner's own thread, while it holds the lock or has not yet published the request.
  WEFT_INLINE void mark_complete() { done.store(true, std::memory_order_release); }
  // Any thread may call this, and it wakes the owner.
  void complete();

  RequestOwner owner;
  std::atomic<bool> done = true;
  bool cancelled = false;
  int error = MPI_SUCCESS;
};

// The user's memory. After a receive, `size` is the bytes received.
struct MessageData : Transfer {
  Buffer buffer;
  DatatypeHold hold;
  Bytes staging; // the packed form of a noncontiguous buffer
};

// Once it has matched, `envelope` is the message's.
struct ReceiveState : MatchEntry {
  // For the text of an error.
  std::size_t sent_size = 0;
  std::uint8_t sent_element = 0;
  bool posted = false;     // it stands in the matcher
  bool is_awaited = false; // its caller waits for it next
};

// Only a send that has not ended at once uses this part.
struct SendState {
  Route route{};
  std::atomic<bool> copy_is_claimed = false; // if either of two threads may copy
};

// A pool's requests serve as any kind, so each has every part.
struct Request : ReceiveState, CompletionState, MessageData, SendState {
  enum class Kind : std::uint8_t { Unused, Send, Receive, Operation, Message };

  explicit Request(Endpoint &endpoint) : CompletionState{RequestOwner(endpoint)} {}
  Request(const Request &) = delete;
  Request &operator=(const Request &) = delete;

  WEFT_INLINE void reset_as_send() {
    kind = Kind::Send;
    error = MPI_SUCCESS;
    cancelled = false;
  }

  // As mark_complete(), for a receive that has its bytes.
  WEFT_INLINE void end_receive() {
    if (!buffer.type->predefined) [[unlikely]]
      hold = {};
    mark_complete();
  }

  // Throws what the request ended with, if anything.
  WEFT_INLINE void throw_if_failed() const {
    if (error != MPI_SUCCESS) [[unlikely]]
      throw_error();
  }
  // Leaves MPI_ERROR as it is.
  void fill_status(MPI_Status *status) const;

  Kind kind = Kind::Unused;

private:
  [[noreturn]] WEFT_COLD void throw_error() const;
};

inline void Request::fill_status(MPI_Status *status) const {
  set_status(status, envelope.source, envelope.tag, size, cancelled);
}

} // namespace weft
