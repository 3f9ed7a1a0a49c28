// Starting UCX with the settings that suit Weft's channels.
#pragma once

#include <ucp/api/ucp.h>

namespace weft::net {

struct UcxContext {
  ucp_context_h handle;
  bool has_events;
  bool has_rdma;
  bool runs_on_sockets;
};

// What the user or the site has set, in the environment or in a ucx.conf, stands.
UcxContext start_ucx(std::size_t expected_connections);

// Ends the job unless the status is good. `action` continues "UCX cannot".
void check_ucx(ucs_status_t status, const char *action);

} // namespace weft::net
