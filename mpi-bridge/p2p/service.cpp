#include "p2p/service.h"

#include "p2p/progress_thread.h"
#include "p2p/remote.h"

namespace weft {

Endpoint &start_service() {
  static Endpoint &service = []() -> Endpoint & {
    auto *endpoint = new Endpoint(service_mailbox);
    endpoint->announce();
    service_endpoint.store(endpoint, std::memory_order_release);
    return *endpoint;
  }();
  start_progress_thread();
  return service;
}

void send_to_service(Endpoint &from, int process, const Envelope &envelope,
                     std::span<const std::byte> head, std::span<const std::byte> body) {
  send_to_remote_service(from, process, envelope, head, body);
}

} // namespace weft
