// Preloaded, it makes UCX list EFA's transport, which has no wake-up events.
#include <stdio.h>
#include <stdlib.h>
#include <ucp/api/ucp.h>

void ucp_context_print_info(ucp_context_h context, FILE *stream) {
  (void)context;
  fputs("#      resource 0  :  md 0  dev 0  flags -- srd/rdmap0s6:1\n", stream);
}

ucs_status_t ucp_worker_get_efd(ucp_worker_h worker, int *fd) {
  (void)worker, (void)fd;
  abort();
}
