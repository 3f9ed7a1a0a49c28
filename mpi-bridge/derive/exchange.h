// The messages with which ranks tell each other about a communicator to come.
#pragma once

#include "coll/basic.h"
#include "p2p/receive.h"
#include "p2p/send.h"
#include "p2p/wait.h"

#include <span>
#include <vector>

namespace weft {

// A rank to send to, and one to receive from.
struct Link {
  Endpoint &endpoint;
  Route out;
  Envelope in;
};

inline Link link_between(const Comm &comm, int to, int from, int tag, Lane lane) {
  return {comm.owner, comm.route(to, tag, lane), comm.pattern(from, tag, lane)};
}

inline void swap_bytes(const Link &link, const Buffer &mine, const Buffer &theirs) {
  Request sending(link.endpoint);
  Request receiving(link.endpoint);
  start_send(sending, link.out, mine);
  start_receive(receiving, link.in, theirs);
  wait(receiving);
  wait(sending);
  receiving.throw_if_failed();
}

template <class T> Buffer buffer_of(const std::vector<T> &items) {
  static_assert(std::is_trivially_copyable_v<T>);
  return Buffer::of_bytes(items.data(), items.size() * sizeof(T));
}

template <class T> T swap_value(const Link &link, const T &mine) {
  T theirs{};
  swap_bytes(link, Buffer::of_bytes(&mine, sizeof mine), Buffer::of_bytes(&theirs, sizeof theirs));
  return theirs;
}

// The lengths may differ.
template <class T> std::vector<T> swap_lists(const Link &link, const std::vector<T> &mine) {
  std::vector<T> theirs(swap_value(link, mine.size()));
  swap_bytes(link, buffer_of(mine), buffer_of(theirs));
  return theirs;
}

// One value from each rank of the local group.
template <class T> std::vector<T> gather_local(Comm &comm, const T &mine) {
  std::vector<T> all(comm.size);
  coll::allgather_bytes(comm, &mine, sizeof mine, all.data());
  return all;
}

// The same, followed on an intercommunicator by one from each rank of the remote group.
template <class T> std::vector<T> gather_everyone(Comm &comm, const T &mine) {
  std::vector<T> all = gather_local(comm, mine);
  if (!comm.is_inter())
    return all;
  const int tag = comm.next_derivation_tag();
  std::vector<T> remote(comm.peers.size());
  if (comm.rank == 0)
    swap_bytes(link_between(comm, 0, 0, tag, Lane::Derivation), buffer_of(all), buffer_of(remote));
  coll::broadcast_bytes(comm, remote.data(), remote.size() * sizeof(T), 0);
  all.insert(all.end(), remote.begin(), remote.end());
  return all;
}

} // namespace weft
