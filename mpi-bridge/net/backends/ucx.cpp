// UCX directly: a worker for each channel, active messages for frames, and tags for long buffers.
// A worker's receive buffers are one pool for all its peers, and its poll does not grow with them.
#include "base/counters.h"
#include "base/error.h"
#include "net/backends/backends.h"

#ifdef WEFT_HAS_UCX

#include "base/process.h"
#include "net/backends/descriptors.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ucp/api/ucp.h>

namespace weft::net {
namespace {

constexpr unsigned frame_message = 0;
constexpr std::size_t ucx_attachment_limit = 64 << 10;

void check_ucx(ucs_status_t status, const char *action) {
  if (status != UCS_OK) [[unlikely]]
    fatal("UCX cannot %s: %s; check UCX_TLS, UCX_NET_DEVICES and `ulimit -n`, or set "
          "WEFT_NETWORK=mpi",
          action, ucs_status_string(status));
}

// An exception must not pass through UCX.
template <class Action> void from_ucx(Action action) {
  try {
    action();
  } catch (const std::exception &) {
    fatal("cannot take in a message: %s", current_error().what());
  }
}

class UcxTransport final : public Transport {
public:
  UcxTransport(ucp_context_h context, FrameSink &sink) : sink_(sink) {
    make_room_for_descriptors();
    ucp_worker_params_t params{};
    params.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
    params.thread_mode = UCS_THREAD_MODE_SERIALIZED;
    check_ucx(ucp_worker_create(context, &params, &worker_), "create a worker");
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

  PeerHandle connect(Peer peer, ByteSpan address) override {
    make_room_for_descriptors();
    ucp_ep_params_t params{};
    params.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    params.address = reinterpret_cast<const ucp_address_t *>(address.data());
    // NOLINTNEXTLINE(performance-no-int-to-ptr): UCX only hands it back
    params.err_handler = {on_failure, reinterpret_cast<void *>(std::intptr_t{peer.process})};
    ucp_ep_h endpoint = nullptr;
    if (const ucs_status_t status = ucp_ep_create(worker_, &params, &endpoint); status != UCS_OK)
      fail_connection(peer.process, ucs_status_string(status));
    return endpoint;
  }

  bool send_frame(PeerHandle to, ByteSpan frame, ByteSpan attachment, Completion &done) override {
    ucp_request_param_t params = parameters_for(done);
    params.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    params.flags = UCP_AM_SEND_FLAG_EAGER;
    const ByteSpan header = attachment.empty() ? ByteSpan() : frame;
    const ByteSpan data = attachment.empty() ? frame : attachment;
    return is_finished(ucp_am_send_nbx(static_cast<ucp_ep_h>(to), frame_message, header.data(),
                                       header.size(), data.data(), data.size(), &params),
                       done);
  }

  bool send_buffer(PeerHandle to, std::uint64_t tag, ByteSpan bytes, Completion &done) override {
    const ucp_request_param_t params = parameters_for(done);
    return is_finished(
        ucp_tag_send_nbx(static_cast<ucp_ep_h>(to), bytes.data(), bytes.size(), tag, &params),
        done);
  }

  bool receive_buffer(PeerHandle /*from*/, std::uint64_t tag, std::span<std::byte> bytes,
                      Completion &done) override {
    ucp_request_param_t params = parameters_for(done);
    params.cb.recv = [](void *request, ucs_status_t status, const ucp_tag_recv_info_t *,
                        void *completion) { on_finished(request, status, completion); };
    return is_finished(
        ucp_tag_recv_nbx(worker_, bytes.data(), bytes.size(), tag, ~ucp_tag_t{0}, &params), done);
  }

  bool poll() override {
    count(Counter::lines_polled);
    return ucp_worker_progress(worker_) != 0;
  }

  int descriptor() override { return descriptor_; }

  bool arm() override {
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

  static void on_failure(void *peer, ucp_ep_h /*endpoint*/, ucs_status_t status) {
    if (!is_closing)
      fail_connection(static_cast<int>(reinterpret_cast<std::intptr_t>(peer)),
                      ucs_status_string(status));
  }

  // Once one worker closes, the job has fallen silent, and peers are closing too.
  static inline constinit std::atomic<bool> is_closing = false;

  FrameSink &sink_;
  ucp_worker_h worker_ = nullptr;
  ucp_worker_attr_t address_{};
  int descriptor_ = -1;
};

class UcxBackend final : public Backend {
public:
  explicit UcxBackend(int usual_team_size) : context_(start(usual_team_size, true)) {
    // Else an older UCX warns on the program's output that the settings for TCP went unused.
    if (!has_tcp(context_)) {
      ucp_cleanup(context_);
      context_ = start(usual_team_size, false);
    }
    limits.channels = max_vcis;
    limits.attachment = ucx_attachment_limit;
    // Over TCP each takes a descriptor, and two while it is being set up.
    limits.direct_connections = std::min(limits.direct_connections, descriptor_limit() / 8);
  }
  ~UcxBackend() override { ucp_cleanup(context_); }

  std::unique_ptr<Transport> open(int /*channel*/, FrameSink &sink) override {
    return std::make_unique<UcxTransport>(context_, sink);
  }
  std::unique_ptr<Transport> open_for_control(FrameSink &sink) override { return open(0, sink); }

private:
  static ucp_context_h start(int usual_team_size, bool tunes_tcp) {
    ucp_config_t *config = nullptr;
    check_ucx(ucp_config_read(nullptr, nullptr, &config), "read its settings");
    // Peers are on other nodes, and each worker would take segments of shared memory.
    set_default(config, "TLS", "^sm");
    // The receive is posted first, so the sender can write straight into it. Over TCP, UCX's own
    // choice copies pieces at half that speed.
    set_default(config, "RNDV_SCHEME", "put_zcopy");
    set_default(config, "RNDV_THRESH", "64K");
    if (tunes_tcp) {
      // A frame, and a frame with its attachment, each go in one piece.
      set_default(config, "TCP_TX_SEG_SIZE", "16K");
      set_default(config, "TCP_RX_SEG_SIZE", "80K");
      // Else a connect to a node that is down would hold its thread for minutes.
      set_default(config, "TCP_CONN_NB", "y");
    }

    ucp_params_t params{};
    params.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED |
                        UCP_PARAM_FIELD_ESTIMATED_NUM_EPS;
    params.features = UCP_FEATURE_AM | UCP_FEATURE_TAG | UCP_FEATURE_WAKEUP;
    params.mt_workers_shared = 1;
    params.estimated_num_eps = static_cast<std::size_t>(process.size) * usual_team_size;
    ucp_context_h context = nullptr;
    check_ucx(ucp_init(&params, config, &context), "start");
    ucp_config_release(config);
    return context;
  }

  // UCX lists a context's transports only as text, such as "tcp/eth0".
  static bool has_tcp(ucp_context_h context) {
    char *text = nullptr;
    std::size_t length = 0;
    std::FILE *const stream = open_memstream(&text, &length);
    if (stream == nullptr)
      throw std::bad_alloc();
    ucp_context_print_info(context, stream);
    std::fclose(stream);
    const bool found = std::strstr(text, " tcp/") != nullptr;
    std::free(text);
    return found;
  }

  // The user's own setting stands.
  static void set_default(ucp_config_t *config, const std::string &name, const char *value) {
    if (std::getenv(("UCX_" + name).c_str()) == nullptr)
      ucp_config_modify(config, name.c_str(), value);
  }

  ucp_context_h context_ = nullptr;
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
