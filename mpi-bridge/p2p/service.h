// A service is a messenger that is no rank, and has one endpoint. Any thread that waits drives it,
// and so does the progress thread, so it answers while every rank computes. One-sided targets are
// served here. A process has further ones for its channels and for the threads of its neighbours,
// so that origins do not meet under one lock.
#pragma once

#include "p2p/messenger.h"

#include <span>

namespace weft {

// By mailbox; the first `service_count` exist. The release of that count pairs with its acquires.
inline constinit std::array<std::atomic<Endpoint *>, max_team_size> services{};
inline constinit std::atomic<int> service_count = 0;
// A waiter polls this many of the first services, and the service of its own channel.
inline constinit std::atomic<int> services_for_all = 1;
// Null until start_service, which the first region in a job of several processes calls.
inline constinit std::atomic<Endpoint *> &service_endpoint = services[service_mailbox];

// Any thread may call these, any number of times. The first two start the progress thread too.
Endpoint &start_service();
// Before another node can have a reason to call send_to_service.
void start_channel_services();
// The mailbox of a service for one more thread of a neighbour.
std::uint32_t choose_service_for_thread();

class ServiceHandler {
public:
  // Runs under the lock of `service`, on any thread, one packet at a time. It must not wait
  // or throw. It may start sends and receives of the service endpoint and submit_detached
  // operations. The payload has no alignment and is valid during the call.
  virtual void serve(Endpoint &service, const Envelope &envelope,
                     std::span<const std::byte> payload) const = 0;

protected:
  ~ServiceHandler() = default;
};

// Any thread, before another process can have a reason to call send_to_service.
void register_service_handler(const ServiceHandler &handler);
void serve_packet(Endpoint &service, const Envelope &envelope, std::span<const std::byte> payload);

// For ordinary messages to the service endpoint of a process.
inline Address service_address(int process) { return {process, service_mailbox, 0}; }

// The mailbox of the service for what arrives on a channel, in any process.
std::uint32_t service_of(const Channel &channel);
// The service that an endpoint uses in another process, unless it is given another.
Address service_address_for(const Endpoint &from, int process);

// Copies `head` and then `body`, together at most payload_limit bytes, to the handler in another
// process. One endpoint's calls reach one service in order. They may wait to share a frame until
// the sender's next progress.
void send_to_service(Endpoint &from, const Address &service, const Envelope &envelope,
                     std::span<const std::byte> head, std::span<const std::byte> body = {});

} // namespace weft
