#ifdef WEFT_HAS_UCX

#include "net/backends/ucx_context.h"

#include "base/error.h"
#include "net/backends/backends.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

extern "C" {
#include <ucs/config/parser.h>
}

namespace weft::net {
namespace {

// Only UCX's parser knows which files count, and which of their sections apply to this machine.
bool is_configured(const char *name) {
  std::array<ucs_config_field_t, 2> fields{{{name, "", "", 0, UCS_CONFIG_TYPE_STRING}, {}}};
  char *value = nullptr;
  void *const options = static_cast<void *>(&value);
#if UCP_API_VERSION >= UCP_VERSION(1, 15)
  ucs_config_global_list_entry_t table{};
  table.table = fields.data();
  table.size = sizeof value;
  const ucs_status_t status = ucs_config_parser_fill_opts(options, &table, "UCX_", 0);
#else
  const ucs_status_t status = ucs_config_parser_fill_opts(options, fields.data(), "UCX_", "", 0);
#endif
  check_ucx(status, "read its settings");
  const bool has_value = *value != '\0';
  ucs_config_parser_release_opts(options, fields.data());
  return has_value;
}

// What Weft's settings depend on. The defaults describe a node with TCP alone.
struct Transports {
  bool tcp = true;
  bool verbs = false;
  bool rdma = false;
  // EFA's and Aries's transports have no events. Asked for some, UCX would pass over them for TCP.
  bool events = true;

  bool are_sockets() const { return tcp && !verbs && !rdma; }
  bool operator==(const Transports &) const = default;
};

// UCX lists a context's transports only as text, such as " tcp/eth0".
Transports transports_of(ucp_context_h context) {
  char *text = nullptr;
  std::size_t length = 0;
  std::FILE *const stream = open_memstream(&text, &length);
  if (stream == nullptr)
    throw std::bad_alloc();
  ucp_context_print_info(context, stream);
  std::fclose(stream);
  std::vector<std::string> names;
  for (std::string_view rest = text; rest.find('/') != std::string_view::npos;) {
    const std::string_view before = rest.substr(0, rest.find('/'));
    names.emplace_back(before.substr(before.find_last_of(' ') + 1));
    rest.remove_prefix(before.size() + 1);
  }
  std::free(text);
  const auto has = [&](std::string_view start) {
    return std::ranges::any_of(names, [&](const auto &name) { return name.starts_with(start); });
  };
  const bool reliable = has("rc_") || has("dc_"), lacks_events = has("srd") || has("ugni");
  return {has("tcp"), reliable || has("ud_"), reliable || lacks_events, !lacks_events};
}

struct UcxDefault {
  bool applies;
  // UCX also takes some settings under more general names, which follow the first.
  std::vector<const char *> names;
  const char *value;
};

// UCX warns, on the program's output, of a setting for a transport that it does not have.
std::vector<UcxDefault> defaults_for(const Transports &transports) {
  const bool tcp = transports.tcp, verbs = transports.verbs;
  return {
      // The other workers are on other nodes, and each worker would take segments of shared memory.
      {true, {"TLS"}, "^sm"},
      // Over TCP, UCX's handshake takes four messages, so only Weft's is used. A buffer then goes
      // in pieces, which UCX would copy before it sends them.
      {true, {"RNDV_THRESH"}, transports.are_sockets() ? "inf" : "64K"},
      {transports.are_sockets(), {"ZCOPY_THRESH"}, "8K"},
      // With huge pages, each worker's pool would be resident as a whole.
      {true, {"ALLOC_PRIO"}, "md:*,mmap,heap"},
      // A frame goes in one piece, and so do 256 KiB of a buffer.
      {tcp, {"TCP_TX_SEG_SIZE"}, "16K"},
      {tcp, {"TCP_RX_SEG_SIZE"}, "272K"},
      // Else a connect to a node that is down would hold its thread for minutes.
      {tcp, {"TCP_CONN_NB"}, "y"},
      // UCX's queues are sized for a whole process, and each worker would pin 90 MiB. The pools
      // behind them start small and grow with use.
      {verbs,
       {"IB_RX_QUEUE_LEN", "RX_QUEUE_LEN", "RC_RX_QUEUE_LEN", "UD_RX_QUEUE_LEN",
        "RC_VERBS_RX_QUEUE_LEN", "UD_VERBS_RX_QUEUE_LEN", "RC_MLX5_RX_QUEUE_LEN",
        "UD_MLX5_RX_QUEUE_LEN", "DC_MLX5_RX_QUEUE_LEN"},
       "256"},
      {verbs, {"IB_RX_BUFS_GROW", "RX_BUFS_GROW"}, "128"},
      {verbs, {"IB_TX_BUFS_GROW", "TX_BUFS_GROW"}, "64"},
  };
}

ucp_context_h open_context(const Transports &transports, std::size_t expected_connections) {
  ucp_config_t *config = nullptr;
  check_ucx(ucp_config_read(nullptr, nullptr, &config), "read its settings");
  for (const auto &[applies, names, value] : defaults_for(transports))
    if (applies && std::ranges::none_of(names, is_configured))
      ucp_config_modify(config, names.front(), value);

  ucp_params_t params{};
  params.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED |
                      UCP_PARAM_FIELD_ESTIMATED_NUM_EPS;
  params.features = UCP_FEATURE_AM | UCP_FEATURE_TAG | UCP_FEATURE_RMA |
                    (transports.events ? UCP_FEATURE_WAKEUP : 0);
  params.mt_workers_shared = 1;
  params.estimated_num_eps = expected_connections;
  ucp_context_h context = nullptr;
  check_ucx(ucp_init(&params, config, &context), "start");
  ucp_config_release(config);
  return context;
}

} // namespace

void check_ucx(ucs_status_t status, const char *action) {
  if (status != UCS_OK) [[unlikely]]
    fatal("UCX cannot %s: %s; check UCX_TLS, UCX_NET_DEVICES and `ulimit -n`, or set "
          "WEFT_NETWORK=mpi",
          action, ucs_status_string(status));
}

UcxContext start_ucx(std::size_t expected_connections) {
  // Each start reads much of /sys, so the one that finds the transports serves if they are as
  // guessed.
  ucp_context_h context = open_context({}, expected_connections);
  const Transports transports = transports_of(context);
  if (transports != Transports{}) {
    ucp_cleanup(context);
    context = open_context(transports, expected_connections);
  }
  return {context, transports.events, transports.rdma, transports.are_sockets()};
}

std::unique_ptr<TemporaryVariable> shrink_idle_library() {
  constexpr const char *name = "MM_RX_BUFS_GROW";
  if (is_configured(name))
    return nullptr;
  auto variable = std::make_unique<TemporaryVariable>("UCX_MM_RX_BUFS_GROW", "8");
  // Reading the variable marks it as used. Else UCX would warn of it where it has no shared-memory
  // transport.
  is_configured(name);
  return variable;
}

} // namespace weft::net

#else

#include "net/backends/backends.h"

std::unique_ptr<weft::TemporaryVariable> weft::net::shrink_idle_library() { return nullptr; }

#endif
