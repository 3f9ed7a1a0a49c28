// UCX directly: a worker for each channel, active messages for frames, and tags for long buffers.
// A worker's receive buffers are one pool for all its remote channels, and its poll does not grow
// with them.
#include "base/counters.h"
#include "base/error.h"
#include "net/backends/backends.h"

#ifdef WEFT_HAS_UCX

#include "base/process.h"
#include "net/backends/descriptors.h"
#include "net/backends/ucx_context.h"

#include <cstring>
#include <unordered_map>

namespace weft::net {
namespace {

constexpr unsigned frame_message = 0;

// An exception must not pass through UCX.
template <class Action> void from_ucx(Action action) {
  try {
    action();
  } catch (const std::exception &) {
    fatal("cannot take in a message: %s", current_error().what());
  }
}

struct UcxRegistration final : NetworkMemory {
  UcxRegistration(ucp_context_h context, ucp_mem_h memory) : context(context), memory(memory) {}
  ~UcxRegistration() override { ucp_mem_unmap(context, memory); }

  ucp_context_h context;
  ucp_mem_h memory;
};

struct UcxRemoteMemory final : NetworkMemory {
  UcxRemoteMemory(ucp_ep_h owner, const MemoryKey &packed) : owner(owner), address(packed.address) {
    check_ucx(ucp_ep_rkey_unpack(owner, packed.opaque.data(), &key), "reach a window");
  }
  ~UcxRemoteMemory() override { ucp_rkey_destroy(key); }

  ucp_ep_h owner;
  std::uint64_t address;
  ucp_rkey_h key = nullptr;
};

class UcxTransport final : public Transport {
public:
  UcxTransport(UcxContext context, FrameSink &sink) : context_(context.handle), sink_(sink) {
    make_room_for_descriptors();
    ucp_worker_params_t params{};
    params.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
    params.thread_mode = UCS_THREAD_MODE_SERIALIZED;
    check_ucx(ucp_worker_create(context.handle, &params, &worker_), "create a worker");
    if (context.has_events)
      check_ucx(ucp_worker_get_efd(worker_, &descriptor_), "report events");

    ucp_am_handler_param_t handler{};
    handler.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                         UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG;
    handler.id = frame_message;
    handler.flags = UCP_AM_FLAG_WHOLE_MSG;
    handler.cb = on_frame;
    handler.arg = this;
    check_ucx(ucp_worker_set_am_recv_handler(worker_, &handler), "receive active messages");

    address_.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS;
    check_ucx(ucp_worker_query(worker_, &address_), "name a worker's address");
  }

  ~UcxTransport() override {
    is_closing = true;
    ucp_worker_release_address(worker_, address_.address);
    ucp_worker_destroy(worker_);
  }

  ByteSpan address() override {
    return {reinterpret_cast<const std::byte *>(address_.address), address_.address_length};
  }

  ConnectionHandle connect(ChannelId remote, ByteSpan address) override {
    if (const auto kept = kept_endpoints_.find(remote.key()); kept != kept_endpoints_.end())
      return kept->second;
    make_room_for_descriptors();
    ucp_ep_params_t params{};
    params.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    params.address = reinterpret_cast<const ucp_address_t *>(address.data());
    // NOLINTNEXTLINE(performance-no-int-to-ptr): UCX only hands it back
    params.err_handler = {on_failure, reinterpret_cast<void *>(std::intptr_t{remote.process})};
    ucp_ep_h endpoint = nullptr;
    if (const ucs_status_t status = ucp_ep_create(worker_, &params, &endpoint); status != UCS_OK)
      fail_connection(remote.process, ucs_status_string(status));
    kept_endpoints_.emplace(remote.key(), endpoint);
    return endpoint;
  }

  bool send_frame(ConnectionHandle to, ByteSpan frame, ByteSpan attachment,
                  Completion &done) override {
    ucp_request_param_t params = parameters_for(done);
    params.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    params.flags = UCP_AM_SEND_FLAG_EAGER;
    const ByteSpan header = attachment.empty() ? ByteSpan() : frame;
    const ByteSpan data = attachment.empty() ? frame : attachment;
    return is_finished(ucp_am_send_nbx(static_cast<ucp_ep_h>(to), frame_message, header.data(),
                                       header.size(), data.data(), data.size(), &params),
                       done);
  }

  bool send_buffer(ConnectionHandle to, std::uint64_t tag, ByteSpan bytes,
                   Completion &done) override {
    const ucp_request_param_t params = parameters_for(done);
    return is_finished(
        ucp_tag_send_nbx(static_cast<ucp_ep_h>(to), bytes.data(), bytes.size(), tag, &params),
        done);
  }

  bool receive_buffer(ConnectionHandle /*from*/, std::uint64_t tag, std::span<std::byte> bytes,
                      Completion &done) override {
    ucp_request_param_t params = parameters_for(done);
    params.cb.recv = [](void *request, ucs_status_t status, const ucp_tag_recv_info_t *,
                        void *completion) {
      on_finished(request, status != UCS_ERR_MESSAGE_TRUNCATED ? status : UCS_OK, completion);
    };
    void *const request =
        ucp_tag_recv_nbx(worker_, bytes.data(), bytes.size(), tag, ~ucp_tag_t{0}, &params);
    return UCS_PTR_STATUS(request) == UCS_ERR_MESSAGE_TRUNCATED || is_finished(request, done);
  }

  std::unique_ptr<NetworkMemory> expose(std::span<std::byte> bytes, MemoryKey &key) override {
    ucp_mem_map_params_t params{};
    params.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                        UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE;
    params.address = bytes.data();
    params.length = bytes.size();
    params.memory_type = UCS_MEMORY_TYPE_HOST;
    ucp_mem_h memory = nullptr;
    if (ucp_mem_map(context_, &params, &memory) != UCS_OK)
      return nullptr;
    auto registration = std::make_unique<UcxRegistration>(context_, memory);
    void *packed = nullptr;
    std::size_t size = 0;
    check_ucx(ucp_rkey_pack(context_, memory, &packed, &size), "describe a window");
    key.address = reinterpret_cast<std::uintptr_t>(bytes.data());
    std::memcpy(key.opaque.data(), packed, std::min(size, key.opaque.size()));
    ucp_rkey_buffer_release(packed);
    return size <= key.opaque.size() ? std::move(registration) : nullptr;
  }

  std::unique_ptr<NetworkMemory> reach(ConnectionHandle owner, const MemoryKey &key) override {
    return std::make_unique<UcxRemoteMemory>(static_cast<ucp_ep_h>(owner), key);
  }

  bool move_bytes(Direction direction, NetworkMemory &memory, std::size_t offset,
                  std::span<std::byte> local, Completion &done) override {
    const auto &remote = static_cast<UcxRemoteMemory &>(memory);
    const std::uint64_t address = remote.address + offset;
    const ucp_request_param_t params = parameters_for(done);
    if (direction == Direction::Get)
      return is_finished(
          ucp_get_nbx(remote.owner, local.data(), local.size(), address, remote.key, &params),
          done);
    // A put itself finishes once its buffer is free, and the flush behind it when it has arrived.
    ucp_request_param_t unwatched = params;
    unwatched.op_attr_mask = UCP_OP_ATTR_FIELD_MEMORY_TYPE;
    void *const put =
        ucp_put_nbx(remote.owner, local.data(), local.size(), address, remote.key, &unwatched);
    if (!is_finished(put, done))
      ucp_request_free(put);
    return is_finished(ucp_ep_flush_nbx(remote.owner, &params), done);
  }

  bool poll() override {
    count(Counter::lines_polled);
    return ucp_worker_progress(worker_) != 0;
  }

  int descriptor() override { return descriptor_; }

  bool arm() override {
    if (descriptor_ < 0)
      return false;
    const ucs_status_t status = ucp_worker_arm(worker_);
    if (status != UCS_ERR_BUSY)
      check_ucx(status, "arm a worker");
    return status == UCS_OK;
  }

private:
  static ucp_request_param_t parameters_for(Completion &done) {
    ucp_request_param_t params{};
    params.op_attr_mask =
        UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_MEMORY_TYPE;
    params.cb.send = on_finished;
    params.user_data = &done;
    params.memory_type = UCS_MEMORY_TYPE_HOST;
    return params;
  }

  static bool is_finished(ucs_status_ptr_t request, const Completion &done) {
    if (UCS_PTR_IS_ERR(request)) [[unlikely]]
      fail_connection(done.process, ucs_status_string(UCS_PTR_STATUS(request)));
    return request == nullptr;
  }

  static void on_finished(void *request, ucs_status_t status, void *completion) {
    auto &done = *static_cast<Completion *>(completion);
    if (status != UCS_OK) [[unlikely]]
      fail_connection(done.process, ucs_status_string(status));
    ucp_request_free(request);
    from_ucx([&] { done.complete(); });
  }

  static ucs_status_t on_frame(void *transport, const void *header, std::size_t header_size,
                               void *data, std::size_t size, const ucp_am_recv_param_t * /*how*/) {
    FrameSink &sink = static_cast<UcxTransport *>(transport)->sink_;
    const ByteSpan bytes(static_cast<const std::byte *>(data), size);
    from_ucx([&] {
      if (header_size == 0)
        sink.take_frame(bytes, {});
      else
        sink.take_frame({static_cast<const std::byte *>(header), header_size}, bytes);
    });
    return UCS_OK;
  }

  static void on_failure(void *remote, ucp_ep_h /*endpoint*/, ucs_status_t status) {
    if (!is_closing)
      fail_connection(static_cast<int>(reinterpret_cast<std::intptr_t>(remote)),
                      ucs_status_string(status));
  }

  // Once one worker closes, the job has fallen silent, and the others are closing too.
  static inline constinit std::atomic<bool> is_closing = false;

  ucp_context_h context_;
  FrameSink &sink_;
  // An endpoint is kept for the next connection to its channel. UCX frees one only in its mode for
  // failing peers, which on verbs may cost the copy-free protocols, and over TCP resets the peer.
  std::unordered_map<std::uint64_t, ucp_ep_h> kept_endpoints_;
  ucp_worker_h worker_ = nullptr;
  ucp_worker_attr_t address_{};
  int descriptor_ = -1;
};

class UcxBackend final : public Backend {
public:
  explicit UcxBackend(int usual_team_size)
      : context_(start_ucx(static_cast<std::size_t>(process.size) * usual_team_size)) {
    limits.channels = max_vcis;
    limits.attachment = longest_attachment;
    limits.has_rendezvous = !context_.runs_on_sockets;
    limits.has_rdma = context_.has_rdma;
    // Over TCP each connection takes a descriptor, and two while it is being set up.
    limits.direct_connections = std::min(limits.direct_connections, descriptor_limit() / 8);
    if (context_.runs_on_sockets)
      limits.may_close = has_descriptors_to_spare;
  }
  ~UcxBackend() override { ucp_cleanup(context_.handle); }

  std::unique_ptr<Transport> open(int /*channel*/, FrameSink &sink) override {
    return std::make_unique<UcxTransport>(context_, sink);
  }
  std::unique_ptr<Transport> open_for_control(FrameSink &sink) override { return open(0, sink); }

private:
  UcxContext context_;
};

} // namespace

std::unique_ptr<Backend> make_ucx_backend(int usual_team_size) {
  return std::make_unique<UcxBackend>(usual_team_size);
}

} // namespace weft::net

#else

std::unique_ptr<weft::net::Backend> weft::net::make_ucx_backend(int /*usual_team_size*/) {
  fatal("WEFT_NETWORK=ucx, but this Weft was built without UCX; use streams or mpi");
}

#endif
