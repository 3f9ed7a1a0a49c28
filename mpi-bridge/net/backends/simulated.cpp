#include "net/backends/simulated.h"

#include <functional>
#include <map>
#include <random>

namespace weft::net {
namespace {

class SimulatedTransport final : public Transport {
public:
  SimulatedTransport(std::unique_ptr<Transport> real, std::seed_seq &seeds,
                     std::uint32_t failure_period)
      : real_(std::move(real)), random_(seeds), failure_period_(failure_period) {}

  ByteSpan address() override { return real_->address(); }
  ConnectionHandle connect(ChannelId remote, ByteSpan address) override {
    return real_->connect(remote, address);
  }

  void disconnect(ConnectionHandle connection) override { real_->disconnect(connection); }

  bool send_frame(ConnectionHandle to, ByteSpan frame, ByteSpan attachment,
                  Completion &done) override {
    return delay(done, [=, this, &done] { return real_->send_frame(to, frame, attachment, done); });
  }
  bool send_buffer(ConnectionHandle to, std::uint64_t tag, ByteSpan bytes,
                   Completion &done) override {
    return delay(done, [=, this, &done] { return real_->send_buffer(to, tag, bytes, done); });
  }
  bool receive_buffer(ConnectionHandle from, std::uint64_t tag, std::span<std::byte> bytes,
                      Completion &done) override {
    return real_->receive_buffer(from, tag, bytes, done);
  }

  std::unique_ptr<NetworkMemory> expose(std::span<std::byte> bytes, MemoryKey &key) override {
    return random_() % 4 != 0 ? real_->expose(bytes, key) : nullptr;
  }
  std::unique_ptr<NetworkMemory> reach(ConnectionHandle owner, const MemoryKey &key) override {
    return real_->reach(owner, key);
  }
  bool move_bytes(Direction direction, NetworkMemory &remote, std::size_t offset,
                  std::span<std::byte> local, Completion &done) override {
    return delay(done, [=, this, &remote, &done] {
      return real_->move_bytes(direction, remote, offset, local, done);
    });
  }

  bool poll() override {
    const bool is_holding = !held_.empty();
    for (++time_; !held_.empty() && held_.begin()->first <= time_;) {
      const Held due = std::move(held_.extract(held_.begin()).mapped());
      if (due.send())
        due.done->complete();
    }
    return real_->poll() || is_holding;
  }

  int descriptor() override { return real_->descriptor(); }
  bool arm() override { return held_.empty() && real_->arm(); }

private:
  struct Held {
    Completion *done;
    std::function<bool()> send;
  };

  bool delay(Completion &done, std::function<bool()> send) {
    if (failure_period_ != 0 && random_() % failure_period_ == 0)
      fail_connection(done.process, "a simulated fault");
    // Half leave at once, most others soon, and a few long after their successors.
    const auto draw = random_() % 32;
    if (draw < 16)
      return send();
    held_.emplace(time_ + 1 + random_() % (draw == 16 ? 200 : 8), Held{&done, std::move(send)});
    return false;
  }

  std::unique_ptr<Transport> real_;
  std::minstd_rand random_;
  std::uint32_t failure_period_;
  std::uint64_t time_ = 0; // in polls
  std::multimap<std::uint64_t, Held> held_;
};

class SimulatedBackend final : public Backend {
public:
  SimulatedBackend(std::unique_ptr<Backend> real, int process, std::uint32_t seed,
                   std::uint32_t failure_period)
      : real_(std::move(real)), process_(process), seed_(seed), failure_period_(failure_period) {
    limits = real_->limits;
    // So that small jobs, too, send over trunks, have contacts refused and close connections.
    limits.direct_connections = static_cast<int>((seed + process) % 4 * 2);
    limits.idle_time = 0;
    // UCX and libfabric emulate both over TCP. The other back ends refuse each registration.
    limits.has_rdma = seed % 2 != 0;
    limits.has_rendezvous = seed % 2 != 0 && limits.attachment != 0;
  }

  std::unique_ptr<Transport> open(int channel, FrameSink &sink) override {
    std::seed_seq seeds{seed_, static_cast<std::uint32_t>(process_),
                        static_cast<std::uint32_t>(channel)};
    return std::make_unique<SimulatedTransport>(real_->open(channel, sink), seeds, failure_period_);
  }
  std::unique_ptr<Transport> open_for_control(FrameSink &sink) override {
    return real_->open_for_control(sink);
  }

private:
  std::unique_ptr<Backend> real_;
  int process_;
  std::uint32_t seed_;
  std::uint32_t failure_period_;
};

} // namespace

std::unique_ptr<Backend> simulate_bad_network(std::unique_ptr<Backend> real, int process,
                                              std::uint32_t seed, std::uint32_t failure_period) {
  return std::make_unique<SimulatedBackend>(std::move(real), process, seed, failure_period);
}

} // namespace weft::net
