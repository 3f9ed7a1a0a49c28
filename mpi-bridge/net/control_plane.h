// Carries the messages of control.h: over a transport of its own if the back end has one to spare,
// and else over MPICH's ordinary channel. Any thread may call anything.
#pragma once

#include "net/control.h"
#include "net/message_counts.h"
#include "net/transport.h"

#include <atomic>
#include <mpi.h>
#include <mutex>
#include <unordered_map>

namespace weft::net {

class ControlPlane final : FrameSink {
public:
  // Collective. `backend` is null in a job on one node.
  ControlPlane(MPI_Comm world, Backend *backend);
  ControlPlane(const ControlPlane &) = delete;
  ControlPlane &operator=(const ControlPlane &) = delete;
  ~ControlPlane() = default;

  void send(int to, ControlKind kind, ByteSpan head, ByteSpan body);

  // Handles all that has arrived, and arms the transport. It does nothing while another thread is
  // at it. True if something happened.
  bool poll();

  // -1 if there are no events.
  int descriptor() const { return descriptor_; }
  // Whether something is unfinished that descriptor() will not announce.
  bool needs_poll() const { return needs_poll_.load(); }

  void add_message_counts(MessageCounts &counts);
  void close();

private:
  struct Envelope {
    std::int32_t sender;
    std::uint32_t size; // of what follows
    ControlKind kind;
  };
  class Sending;

  void exchange_addresses(MPI_Comm world);
  void take_frame(ByteSpan frame, ByteSpan attachment) override;

  std::mutex mutex_;
  std::unique_ptr<Backend> ordinary_backend_;
  std::unique_ptr<Transport> transport_;
  int descriptor_ = -1;
  std::size_t address_size_ = 0;
  std::vector<std::byte> addresses_; // of all processes
  std::unordered_map<int, ConnectionHandle> connected_;
  std::vector<std::vector<std::byte>> arrived_;
  MessageCounts message_counts_;
  std::atomic<bool> needs_poll_ = true;
};

} // namespace weft::net
