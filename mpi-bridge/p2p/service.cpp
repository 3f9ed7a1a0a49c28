#include "p2p/service.h"

#include "net/network.h"
#include "p2p/remote.h"
#include "progress/progress_thread.h"
#include "shm/alarm.h"

namespace weft {
namespace {

constinit std::atomic<const ServiceHandler *> service_handler = nullptr;

Endpoint *make_service(std::uint32_t mailbox) {
  Endpoint *const endpoint = &(new Messenger(mailbox))->main;
  endpoint->announce();
  return endpoint;
}

} // namespace

Endpoint &start_service() {
  static Endpoint &service = []() -> Endpoint & {
    Endpoint *const endpoint = make_service(service_mailbox);
    service_endpoint.store(endpoint, std::memory_order_release);
    shm::wake_progress_thread(); // to arm the new doorbell
    return *endpoint;
  }();
  start_progress_thread();
  return service;
}

void start_channel_services() {
  static std::once_flag once;
  std::call_once(once, [] {
    auto *services = new std::vector{&start_service()};
    while (std::ssize(*services) < channel_table->map().usual)
      services->push_back(make_service(static_cast<std::uint32_t>(services->size())));
    channel_services.store(services, std::memory_order_release);
    shm::wake_progress_thread();
  });
}

Address service_address_for(const Endpoint &from, int process) {
  if (shm::mailbox_at(process, service_mailbox) != nullptr)
    return service_address(process);
  const int channel = from.channel.load(std::memory_order_relaxed)->index();
  return {process, static_cast<std::uint32_t>(channel % channel_table->map().usual), 0};
}

void register_service_handler(const ServiceHandler &handler) { service_handler.store(&handler); }

void serve_packet(Endpoint &service, const Envelope &envelope, std::span<const std::byte> payload) {
  service_handler.load()->serve(service, envelope, payload);
}

void send_to_service(Endpoint &from, int process, const Envelope &envelope,
                     std::span<const std::byte> head, std::span<const std::byte> body) {
  Mailbox *const mailbox = shm::mailbox_at(process, service_mailbox);
  if (mailbox == nullptr)
    return send_to_remote_service(from, service_address_for(from, process), envelope, head, body);
  const std::size_t size = head.size() + body.size();
  count_message(Counter::eager_messages, size);
  mailbox->push_with({envelope, static_cast<std::uint16_t>(size), PacketKind::Service, 0, 0, 0},
                     [&](std::byte *to) {
                       copy_bytes(to, head.data(), head.size());
                       copy_to_peer(to + head.size(), body.data(), body.size(), mailbox);
                     });
}

} // namespace weft
