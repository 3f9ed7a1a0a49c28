// The messages with which ranks tell each other about a communicator to come.
#pragma once

#include "comm/comm.h"
#include "p2p/receive.h"
#include "p2p/send.h"
#include "p2p/wait.h"

#include <span>
#include <vector>

namespace weft {

// A rank to send to, and one to receive from.
struct Partners {
  Endpoint &endpoint;
  Route out;
  Envelope in;
};

inline Partners partners_in(const Comm &comm, int to, int from, int tag, Subcontext subcontext) {
  return {comm.owner.main, comm.route(to, tag, subcontext), comm.pattern(from, tag, subcontext)};
}

inline void swap_bytes(const Partners &partners, const Buffer &mine, const Buffer &theirs) {
  Request sending(partners.endpoint);
  Request receiving(partners.endpoint);
  start_send(sending, partners.out, mine);
  start_receive(receiving, partners.in, theirs);
  wait(receiving);
  wait(sending);
  receiving.throw_if_failed();
}

template <class T> Buffer buffer_of(const std::vector<T> &items) {
  static_assert(std::is_trivially_copyable_v<T>);
  return Buffer::of_bytes(items.data(), items.size() * sizeof(T));
}

template <class T> T swap_value(const Partners &partners, const T &mine) {
  T theirs{};
  swap_bytes(partners, Buffer::of_bytes(&mine, sizeof mine),
             Buffer::of_bytes(&theirs, sizeof theirs));
  return theirs;
}

// The lengths may differ.
template <class T> std::vector<T> swap_lists(const Partners &partners, const std::vector<T> &mine) {
  std::vector<T> theirs(swap_value(partners, mine.size()));
  swap_bytes(partners, buffer_of(mine), buffer_of(theirs));
  return theirs;
}

} // namespace weft
