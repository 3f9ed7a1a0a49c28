#include "p2p/service.h"

#include "base/machine.h"
#include "net/network.h"
#include "p2p/remote.h"
#include "progress/progress_thread.h"
#include "shm/alarm.h"

namespace weft {
namespace {

constinit std::atomic<const ServiceHandler *> service_handler = nullptr;

// Every waiter of the process polls these services, so they must be few.
constexpr int most_services_for_threads = 8;

void start_services(int count) {
  if (service_count.load(std::memory_order_acquire) >= count)
    return;
  static constinit std::mutex starting;
  const std::lock_guard guard(starting);
  for (int mailbox = service_count.load(); mailbox < count; ++mailbox) {
    services[mailbox] = &(new Messenger(mailbox))->main;
    services[mailbox].load()->announce();
    service_count.store(mailbox + 1, std::memory_order_release);
  }
  shm::wake_progress_thread(); // to arm the new doorbells
}

} // namespace

Endpoint &start_service() {
  start_services(1);
  start_progress_thread();
  return *service_endpoint;
}

void start_channel_services() {
  start_services(channel_table->map().usual);
  start_progress_thread();
}

std::uint32_t choose_service_for_thread() {
  static constinit std::atomic<unsigned> threads = 0;
  static const unsigned limit = std::min(usable_cpu_count(), most_services_for_threads);
  const int mailbox = static_cast<int>(++threads % limit);
  start_services(mailbox + 1);
  for (int polled = services_for_all.load();
       polled <= mailbox && !services_for_all.compare_exchange_weak(polled, mailbox + 1);) {
  }
  return mailbox;
}

std::uint32_t service_of(const Channel &channel) {
  return channel.index() % channel_table->map().usual;
}

Address service_address_for(const Endpoint &from, int process) {
  if (shm::mailbox_at(process, service_mailbox) != nullptr)
    return service_address(process);
  return {process, service_of(*from.channel.load(std::memory_order_relaxed)), 0};
}

void register_service_handler(const ServiceHandler &handler) { service_handler.store(&handler); }

void serve_packet(Endpoint &service, const Envelope &envelope, std::span<const std::byte> payload) {
  service_handler.load()->serve(service, envelope, payload);
}

void send_to_service(Endpoint &from, const Address &service, const Envelope &envelope,
                     std::span<const std::byte> head, std::span<const std::byte> body) {
  Mailbox *const mailbox = shm::mailbox_at(service);
  if (mailbox == nullptr)
    return send_to_remote_service(from, service, envelope, head, body);
  const std::size_t size = head.size() + body.size();
  count_message(Counter::eager_messages, size);
  mailbox->push_with({envelope, static_cast<std::uint16_t>(size), PacketKind::Service, 0, 0, 0},
                     [&](std::byte *to) {
                       copy_bytes(to, head.data(), head.size());
                       copy_to_peer(to + head.size(), body.data(), body.size(), mailbox);
                     });
}

} // namespace weft
