// What a back end gives to a channel: it sends a frame, moves a long buffer, registers memory,
// puts and gets, polls, and arms.
//
// One thread at a time uses a Transport. It loses nothing, but need keep no order. A failure of the
// network ends the job, through fail_connection().
#pragma once

#include "base/clock.h"
#include "base/compiler.h"

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace weft::net {

using ByteSpan = std::span<const std::byte>;

inline constexpr std::size_t longest_attachment = 64 << 10;

// A channel of some process.
struct ChannelId {
  std::int32_t process;
  std::int32_t channel;

  std::uint64_t key() const {
    return static_cast<std::uint64_t>(process) << 32 | static_cast<std::uint32_t>(channel);
  }
  bool operator==(const ChannelId &) const = default;
};

// A back end's own name for a remote channel that it has connected to.
using ConnectionHandle = void *;

// Stays in place until the operation that it was passed to has finished.
class Completion {
public:
  // Called from inside Transport::poll. It may start further operations.
  virtual void complete() = 0;

  int process = 0; // the remote channel, for the text of a failure

protected:
  ~Completion() = default;
};

class FrameSink {
public:
  // Called from inside Transport::poll. It may start further operations. The bytes have no
  // alignment, are valid during the call, and `frame` may be longer than what was sent. An
  // attachment may follow in `frame` instead of standing apart.
  virtual void take_frame(ByteSpan frame, ByteSpan attachment) = 0;

protected:
  ~FrameSink() = default;
};

// What a remote channel needs in order to reach registered memory.
struct MemoryKey {
  std::uint64_t address = 0;
  std::array<std::byte, 248> opaque{};
};

// Registered memory of this process, or a remote channel's that has been reached. Destroying it
// ends that.
class NetworkMemory {
public:
  virtual ~NetworkMemory() = default;
};

enum class Direction : std::uint8_t { Put, Get };

class Transport {
public:
  virtual ~Transport() = default;

  // What a remote channel needs in order to connect.
  virtual ByteSpan address() = 0;
  // Both sides call it, once for each pair until they disconnect.
  virtual ConnectionHandle connect(ChannelId remote, ByteSpan address) = 0;
  // Both sides call it, outside poll(), once all that they have sent has arrived.
  virtual void disconnect(ConnectionHandle /*connection*/) {}

  // These, and move_bytes(), return true if they have finished at once. `done` is then not called.
  virtual bool send_frame(ConnectionHandle to, ByteSpan frame, ByteSpan attachment,
                          Completion &done) = 0;
  // The receive starts first, unless Limits::has_rendezvous. Both sides name the same size,
  // but for a receive of one byte, which drops a longer buffer.
  virtual bool send_buffer(ConnectionHandle to, std::uint64_t tag, ByteSpan bytes,
                           Completion &done) = 0;
  virtual bool receive_buffer(ConnectionHandle from, std::uint64_t tag, std::span<std::byte> bytes,
                              Completion &done) = 0;

  // These three are used only if Limits::has_rdma. The first returns null if the network refuses.
  virtual std::unique_ptr<NetworkMemory> expose(std::span<std::byte> /*bytes*/,
                                                MemoryKey & /*key*/) {
    return nullptr;
  }
  virtual std::unique_ptr<NetworkMemory> reach(ConnectionHandle /*owner*/,
                                               const MemoryKey & /*key*/) {
    return nullptr;
  }
  // A put finishes when its bytes are in the remote channel's memory.
  virtual bool move_bytes(Direction /*direction*/, NetworkMemory & /*remote*/,
                          std::size_t /*offset*/, std::span<std::byte> /*local*/,
                          Completion & /*done*/) {
    __builtin_trap();
  }

  // True if something happened.
  virtual bool poll() = 0;

  // -1 if the back end has no events, so that it must be polled by the clock.
  virtual int descriptor() { return -1; }
  // True if whatever happens from now on will make descriptor() readable. On verbs, what has
  // happened since the last poll will not, so the caller polls once more.
  virtual bool arm() { return false; }
};

// Opens the transports of one process. Any thread may call it.
class Backend {
public:
  struct Limits {
    int channels = 1;
    std::string reason;         // why there are no more channels
    std::size_t attachment = 0; // 0 or longest_attachment
    // A long buffer waits at its sender until it is received, by a handshake of the transport's.
    bool has_rendezvous = false;
    // The transport cuts a longer buffer into pieces, which it sends one after the other.
    std::size_t longest_piece = std::size_t{1} << 30;
    // The network card puts and gets on its own.
    bool has_rdma = false;
    // Connections between channels of different numbers, in one process.
    int direct_connections = 4096;
    // After which one may be closed to make room.
    Nanoseconds idle_time = second;
    // False while the network could not bear what a closed one leaves behind.
    bool (*may_close)() = [] { return true; };
  };

  virtual ~Backend() = default;

  virtual std::unique_ptr<Transport> open(int channel, FrameSink &sink) = 0;
  // One more transport, which needs connect() on the sending side alone; or null.
  virtual std::unique_ptr<Transport> open_for_control(FrameSink & /*sink*/) { return nullptr; }

  Limits limits;
};

[[noreturn]] WEFT_COLD void fail_connection(int process, const char *cause);

} // namespace weft::net
