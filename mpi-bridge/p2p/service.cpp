#include "p2p/service.h"

#include "p2p/caretaker.h"

namespace weft {

Endpoint &start_service() {
  static Endpoint &service = []() -> Endpoint & {
    auto *endpoint = new Endpoint(service_mailbox);
    endpoint->announce();
    service_endpoint.store(endpoint, std::memory_order_release);
    return *endpoint;
  }();
  start_caretaker();
  return service;
}

} // namespace weft
