// libfabric directly: a domain with one libfabric endpoint for each channel, which is the
// arrangement that every provider serves without locks. Frames are plain messages, and long buffers
// are tagged.
#include "base/counters.h"
#include "base/error.h"
#include "net/backends/backends.h"

#ifdef WEFT_HAS_OFI

#include "host/mpich.h"
#include "net/backends/descriptors.h"
#include "net/backends/ofi_fabric.h"
#include "net/frame.h"

#include <deque>
#include <mutex>
#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <unordered_map>

namespace weft::net {
namespace {

// `open(&object)` is one of libfabric's calls.
template <class Object, class Open> OfiObject<Object> open_object(const char *action, Open open) {
  Object *object = nullptr;
  check_ofi(open(&object), action);
  return OfiObject<Object>(object);
}

class OfiTransport final : public Transport {
public:
  OfiTransport(const OfiFabric &fabric, const Backend::Limits &limits, FrameSink &sink)
      : fabric_(fabric), sink_(sink), inject_size_(fabric.info().tx_attr->inject_size),
        longest_piece_(limits.longest_piece) {
    make_room_for_descriptors();
    domain_ = open_object<fid_domain>("open a domain", [&](fid_domain **domain) {
      return fi_domain(fabric.handle(), &fabric.info(), domain, nullptr);
    });
    open_queue();
    addresses_ = open_object<fid_av>("keep addresses", [&](fid_av **addresses) {
      fi_av_attr attributes{};
      return fi_av_open(domain_.get(), &attributes, addresses, nullptr);
    });
    endpoint_ = open_object<fid_ep>("create an endpoint", [&](fid_ep **endpoint) {
      return fi_endpoint(domain_.get(), &fabric.info(), endpoint, nullptr);
    });
    check_ofi(fi_ep_bind(endpoint_.get(), &queue_->fid, FI_TRANSMIT | FI_RECV), "bind a queue");
    check_ofi(fi_ep_bind(endpoint_.get(), &addresses_->fid, 0), "bind addresses");
    check_ofi(fi_enable(endpoint_.get()), "enable an endpoint");
    check_ofi(fi_getname(&endpoint_->fid, name_.data(), &name_size_), "name an endpoint");

    const std::size_t room = Frame::capacity + limits.attachment;
    frames_ = std::make_unique_for_overwrite<std::byte[]>(posted_frames * room);
    for (std::size_t index = 0; index < posted_frames; ++index)
      start(anyone_, {.kind = Kind::ReceiveFrame, .parts = {{{&frames_[index * room], room}}}});
  }

  ByteSpan address() override { return std::span(name_).first(name_size_); }

  ConnectionHandle connect(ChannelId remote, ByteSpan address) override {
    if (fabric_.runs_on_sockets())
      make_room_for_descriptors();
    Name aligned{};
    std::ranges::copy(address, aligned.begin());
    Destination &destination = destinations_[remote.key()];
    if (fi_av_insert(addresses_.get(), aligned.data(), 1, &destination.address, 0, nullptr) != 1)
      fail_connection(remote.process, "libfabric does not accept its address");
    return &destination;
  }

  void disconnect(ConnectionHandle connection) override {
    const auto found = std::ranges::find(destinations_, connection,
                                         [](auto &each) -> void * { return &each.second; });
    check_ofi(fi_av_remove(addresses_.get(), &found->second.address, 1, 0), "forget an address");
    destinations_.erase(found);
  }

  bool send_frame(ConnectionHandle to, ByteSpan frame, ByteSpan attachment,
                  Completion &done) override {
    auto &destination = *static_cast<Destination *>(to);
    if (frame.size() <= inject_size_ && attachment.empty() &&
        destination.first_waiting == nullptr &&
        is_accepted(fi_inject(endpoint_.get(), frame.data(), frame.size(), destination.address),
                    &done))
      return true;
    start(destination,
          {.kind = Kind::SendFrame, .parts = {part(frame), part(attachment)}, .done = &done});
    return false;
  }

  bool send_buffer(ConnectionHandle to, std::uint64_t tag, ByteSpan bytes,
                   Completion &done) override {
    start(*static_cast<Destination *>(to),
          {.kind = Kind::SendBuffer, .parts = {part(bytes)}, .tag = tag, .done = &done});
    return false;
  }

  bool receive_buffer(ConnectionHandle /*from*/, std::uint64_t tag, std::span<std::byte> bytes,
                      Completion &done) override {
    start(anyone_,
          {.kind = Kind::ReceiveBuffer, .parts = {part(bytes)}, .tag = tag, .done = &done});
    return false;
  }

  std::unique_ptr<NetworkMemory> expose(std::span<std::byte> bytes, MemoryKey &key) override {
    fid_mr *region = nullptr;
    if (fi_mr_reg(domain_.get(), bytes.data(), bytes.size(), FI_REMOTE_READ | FI_REMOTE_WRITE, 0,
                  ++last_key_, 0, &region, nullptr) != FI_SUCCESS)
      return nullptr;
    auto registration = std::make_unique<Registration>();
    registration->region.reset(region);
    const int mode = fabric_.info().domain_attr->mr_mode;
    if ((mode & FI_MR_ENDPOINT) != 0 && (fi_mr_bind(region, &endpoint_->fid, 0) != FI_SUCCESS ||
                                         fi_mr_enable(region) != FI_SUCCESS))
      return nullptr;
    key.address =
        (mode & FI_MR_VIRT_ADDR) != 0 ? reinterpret_cast<std::uintptr_t>(bytes.data()) : 0;
    const std::uint64_t number = fi_mr_key(region);
    std::memcpy(key.opaque.data(), &number, sizeof number);
    return registration;
  }

  std::unique_ptr<NetworkMemory> reach(ConnectionHandle owner, const MemoryKey &key) override {
    auto remote = std::make_unique<RemoteMemory>();
    remote->owner = static_cast<Destination *>(owner);
    remote->address = key.address;
    remote->key = load_as<std::uint64_t>(key.opaque.data());
    return remote;
  }

  bool move_bytes(Direction direction, NetworkMemory &memory, std::size_t offset,
                  std::span<std::byte> local, Completion &done) override {
    const auto &remote = static_cast<RemoteMemory &>(memory);
    start(*remote.owner, {.kind = direction == Direction::Put ? Kind::Put : Kind::Get,
                          .parts = {part(local)},
                          .target = {remote.address + offset, 0, remote.key},
                          .done = &done});
    return false;
  }

  bool poll() override {
    count(Counter::lines_polled);
    std::array<fi_cq_msg_entry, 2 * posted_frames> entries;
    const ssize_t found = fi_cq_read(queue_.get(), entries.data(), entries.size());
    if (found < 0 && found != -FI_EAGAIN) [[unlikely]]
      take_error(found);
    for (ssize_t index = 0; index < found; ++index)
      finish(*static_cast<Operation *>(entries[index].op_context), entries[index].len);
    if (!stalled_.empty()) [[unlikely]]
      std::erase_if(stalled_, [&](Destination *destination) { return retry(*destination); });
    return found > 0 || found == -FI_EAVAIL;
  }

  int descriptor() override { return descriptor_; }

  bool arm() override {
    fid *queue = &queue_->fid;
    return descriptor_ >= 0 && stalled_.empty() &&
           fi_trywait(fabric_.handle(), &queue, 1) == FI_SUCCESS;
  }

private:
  static constexpr std::size_t posted_frames = 8;

  using Name = std::array<std::byte, 256>;
  enum class Kind : std::uint8_t { SendFrame, ReceiveFrame, SendBuffer, ReceiveBuffer, Put, Get };

  struct Destination;
  // It holds the vectors too, since a provider may read them until the end.
  struct Operation {
    fi_context2 context{}; // first, since completions name it
    Kind kind;
    std::array<iovec, 2> parts;
    std::uint64_t tag = 0;
    fi_rma_iov target{}; // of a put or get
    Completion *done = nullptr;
    Destination *destination = nullptr;
    Operation *next_waiting = nullptr;
  };
  struct Destination {
    fi_addr_t address = FI_ADDR_UNSPEC;
    // What the provider has had no room for, or no connection yet.
    Operation *first_waiting = nullptr;
    Operation *last_waiting = nullptr;
  };

  struct Registration final : NetworkMemory {
    OfiObject<fid_mr> region;
  };
  struct RemoteMemory final : NetworkMemory {
    Destination *owner = nullptr;
    std::uint64_t address = 0;
    std::uint64_t key = 0;
  };

  static iovec part(ByteSpan bytes) {
    return {const_cast<std::byte *>(bytes.data()), bytes.size()};
  }

  // A provider without events, such as EFA's, is polled by the clock. So is ofi_rxd, which sends a
  // lost packet again only when it is polled.
  void open_queue() {
    fi_cq_attr attributes{};
    attributes.format = FI_CQ_FORMAT_MSG;
    attributes.wait_obj = FI_WAIT_FD;
    fid_cq *queue = nullptr;
    if (fabric_.provider().ends_with("ofi_rxd") ||
        fi_cq_open(domain_.get(), &attributes, &queue, nullptr) != FI_SUCCESS) {
      attributes.wait_obj = FI_WAIT_NONE;
      check_ofi(fi_cq_open(domain_.get(), &attributes, &queue, nullptr), "open a queue");
    } else if (fi_control(&queue->fid, FI_GETWAIT, &descriptor_) != FI_SUCCESS) {
      descriptor_ = -1;
    }
    queue_.reset(queue);
  }

  void start(Destination &destination, const Operation &wanted) {
    if (spare_.empty())
      spare_.push_back(&operations_.emplace_back());
    Operation &operation = *spare_.back() = wanted;
    spare_.pop_back();
    operation.destination = &destination;
    post_or_queue(operation);
  }

  void post_or_queue(Operation &operation) {
    Destination &destination = *operation.destination;
    operation.next_waiting = nullptr;
    if (destination.first_waiting != nullptr) {
      destination.last_waiting->next_waiting = &operation;
    } else if (post(operation)) {
      return;
    } else {
      stalled_.push_back(&destination);
      destination.first_waiting = &operation;
    }
    destination.last_waiting = &operation;
  }

  // True if nothing waits any more.
  bool retry(Destination &destination) {
    Operation *&first = destination.first_waiting;
    while (first != nullptr && post(*first))
      first = first->next_waiting;
    return first == nullptr;
  }

  bool post(Operation &operation) {
    fid_ep *const endpoint = endpoint_.get();
    const fi_addr_t remote = operation.destination->address;
    void *const data = operation.parts[0].iov_base;
    const std::size_t size = std::min(operation.parts[0].iov_len, longest_piece_);
    // Some providers have no more bits for a tag.
    const std::uint64_t tag = operation.tag & 0x7fff'ffff;
    const auto call = [&] {
      switch (operation.kind) {
      case Kind::SendFrame:
        return fi_sendv(endpoint, operation.parts.data(), nullptr,
                        operation.parts[1].iov_len != 0 ? 2 : 1, remote, &operation);
      case Kind::ReceiveFrame:
        return fi_recv(endpoint, data, size, nullptr, remote, &operation);
      case Kind::SendBuffer:
        return fi_tsend(endpoint, data, size, nullptr, remote, tag, &operation);
      case Kind::ReceiveBuffer:
        return fi_trecv(endpoint, data, size, nullptr, remote, tag, 0, &operation);
      case Kind::Get:
        return fi_read(endpoint, data, size, nullptr, remote, operation.target.addr,
                       operation.target.key, &operation);
      case Kind::Put: {
        iovec &local = operation.parts[1] = {data, size};
        operation.target.len = size;
        const fi_msg_rma message{&local, nullptr, 1, remote, &operation.target, 1, &operation, 0};
        return fi_writemsg(endpoint, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE);
      }
      }
      __builtin_unreachable();
    };
    return is_accepted(call(), operation.done);
  }

  static bool is_accepted(ssize_t result, const Completion *done) {
    if (result != FI_SUCCESS && result != -FI_EAGAIN) [[unlikely]]
      fail(static_cast<int>(-result), done);
    return result == FI_SUCCESS;
  }

  void finish(Operation &operation, std::size_t size) {
    iovec &bytes = operation.parts[0];
    if (operation.kind == Kind::ReceiveFrame) {
      sink_.take_frame({static_cast<const std::byte *>(bytes.iov_base), size}, {});
      post_or_queue(operation);
    } else if (bytes.iov_len > longest_piece_) {
      bytes = {static_cast<std::byte *>(bytes.iov_base) + longest_piece_,
               bytes.iov_len - longest_piece_};
      operation.target.addr += longest_piece_;
      // The next piece may overtake this one, so it needs a tag of its own.
      operation.tag += std::uint64_t{1} << 24;
      post_or_queue(operation);
    } else {
      spare_.push_back(&operation);
      operation.done->complete();
    }
  }

  WEFT_COLD void take_error(ssize_t result) {
    fi_cq_err_entry entry{};
    if (result != -FI_EAVAIL || fi_cq_readerr(queue_.get(), &entry, 0) != 1)
      fail(static_cast<int>(-result), nullptr);
    auto *const operation = static_cast<Operation *>(entry.op_context);
    if (entry.err == FI_ETRUNC && operation != nullptr && operation->kind == Kind::ReceiveBuffer)
      return finish(*operation, 0);
    fail(entry.err, operation != nullptr ? operation->done : nullptr);
  }

  [[noreturn]] WEFT_COLD static void fail(int error, const Completion *done) {
    if (done != nullptr)
      fail_connection(done->process, ofi_error_text(error));
    fatal("a connection to another process has failed: %s", ofi_error_text(error));
  }

  const OfiFabric &fabric_;
  FrameSink &sink_;
  const std::size_t inject_size_;
  const std::size_t longest_piece_;
  Name name_{};
  std::size_t name_size_ = name_.size();
  int descriptor_ = -1;
  std::uint64_t last_key_ = 0;
  std::unique_ptr<std::byte[]> frames_;
  std::deque<Operation> operations_;
  std::vector<Operation *> spare_;
  Destination anyone_; // for receives
  std::unordered_map<std::uint64_t, Destination> destinations_;
  std::vector<Destination *> stalled_;
  // These close from the last to the first, and before the memory that they may still name.
  OfiObject<fid_domain> domain_;
  OfiObject<fid_cq> queue_;
  OfiObject<fid_av> addresses_;
  OfiObject<fid_ep> endpoint_;
};

class OfiBackend final : public Backend {
public:
  explicit OfiBackend(std::unique_ptr<OfiFabric> fabric) : fabric_(std::move(fabric)) {
    limits.channels = max_vcis;
    if (fabric_->info().tx_attr->iov_limit >= 2)
      limits.attachment = longest_attachment;
    limits.has_rendezvous = limits.has_rdma = !fabric_->runs_on_sockets();
    limits.longest_piece = std::min(limits.longest_piece, fabric_->info().ep_attr->max_msg_size);
    if (fabric_->runs_on_sockets()) {
      // One write of a megabyte or more is a quarter slower.
      limits.longest_piece = std::min<std::size_t>(limits.longest_piece, 512 << 10);
      limits.direct_connections = std::min(limits.direct_connections, descriptor_limit() / 8);
      limits.may_close = has_descriptors_to_spare;
    }
  }

  std::unique_ptr<Transport> open(int /*channel*/, FrameSink &sink) override {
    const std::lock_guard guard(opening_);
    return std::make_unique<OfiTransport>(*fabric_, limits, sink);
  }
  std::unique_ptr<Transport> open_for_control(FrameSink &sink) override { return open(0, sink); }

private:
  std::unique_ptr<OfiFabric> fabric_;
  std::mutex opening_;
};

} // namespace

std::unique_ptr<Backend> make_ofi_backend(MPI_Comm world) {
  std::string why_not = "the processes differ in libfabric's provider";
  std::unique_ptr<OfiFabric> fabric = OfiFabric::open(why_not);
  const int own =
      fabric != nullptr
          ? static_cast<int>(std::hash<std::string_view>()(fabric->provider()) >> 40) + 1
          : 0;
  std::array extremes{own, -own};
  check_transport(mpich.Allreduce(MPI_IN_PLACE, extremes.data(), 2, MPI_INT, MPI_MAX, world));
  if (own != 0 && extremes[0] == -extremes[1])
    return std::make_unique<OfiBackend>(std::move(fabric));
  if (settings.network == NetworkKind::Ofi)
    fatal("WEFT_NETWORK=ofi, but %s", why_not.c_str());
  return make_mpi_backend(world, why_not);
}

} // namespace weft::net

#else

std::unique_ptr<weft::net::Backend> weft::net::make_ofi_backend(MPI_Comm /*world*/) {
  fatal(
      "WEFT_NETWORK=ofi, but this Weft was built without libfabric's headers; use streams or mpi");
}

#endif
