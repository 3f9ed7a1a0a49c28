#include "p2p/service.h"

#include "p2p/remote.h"
#include "progress/progress_thread.h"
#include "shm/alarm.h"

namespace weft {
namespace {

constinit std::atomic<const ServiceHandler *> service_handler = nullptr;

} // namespace

Endpoint &start_service() {
  static Endpoint &service = []() -> Endpoint & {
    auto *endpoint = new Endpoint(service_mailbox);
    endpoint->announce();
    service_endpoint.store(endpoint, std::memory_order_release);
    shm::wake_progress_thread(); // to arm the new doorbell
    return *endpoint;
  }();
  start_progress_thread();
  return service;
}

void register_service_handler(const ServiceHandler &handler) { service_handler.store(&handler); }

void serve_packet(const Envelope &envelope, std::span<const std::byte> payload) {
  service_handler.load()->serve(envelope, payload);
}

void send_to_service(Endpoint &from, int process, const Envelope &envelope,
                     std::span<const std::byte> head, std::span<const std::byte> body) {
  Mailbox *const mailbox = shm::mailbox_at(process, service_mailbox);
  if (mailbox == nullptr)
    return send_to_remote_service(from, process, envelope, head, body);
  const std::size_t size = head.size() + body.size();
  count_message(Counter::eager_messages, size);
  mailbox->push_with({envelope, static_cast<std::uint16_t>(size), PacketKind::Service, 0, 0, 0},
                     [&](std::byte *to) {
                       copy_bytes(to, head.data(), head.size());
                       copy_bytes(to + head.size(), body.data(), body.size());
                     });
}

} // namespace weft
