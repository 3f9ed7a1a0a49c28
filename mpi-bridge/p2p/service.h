// Each process has one endpoint that belongs to no rank. Any thread that waits drives it, and so
// does the progress thread, so it answers while every rank computes. One-sided targets are served
// here. Once a window spans nodes, each channel of the usual team has such a service, so that
// origins on different channels do not meet under one lock.
#pragma once

#include "p2p/messenger.h"

#include <span>

namespace weft {

// Null until start_service, which the first region in a job of several processes calls.
inline constinit std::atomic<Endpoint *> service_endpoint = nullptr;
// Starts the progress thread too. Any thread, any number of times.
Endpoint &start_service();

// Before another node can have a reason to call send_to_service. Any thread, any number of times.
void start_channel_services();
// Null until then. The first is service_endpoint.
inline constinit std::atomic<const std::vector<Endpoint *> *> channel_services = nullptr;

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

// The service that gets what this rank passes to send_to_service.
Address service_address_for(const Endpoint &from, int process);

// Copies `head` and then `body`, together at most payload_limit bytes, to the handler in another
// process. One rank's calls reach one process in order. They may wait to share a frame until the
// sender's next progress.
void send_to_service(Endpoint &from, int process, const Envelope &envelope,
                     std::span<const std::byte> head, std::span<const std::byte> body = {});

} // namespace weft
