// A message that nobody waits for.
#pragma once

#include "p2p/endpoint.h"
#include "p2p/operation.h"
#include "p2p/send.h"

namespace weft::rma {

class Errand : public Operation {
public:
  explicit Errand(Endpoint &from) : request(from) {}

  bool advance() override { return request.is_complete(); }
  std::string describe() const override { return "an answer to a one-sided operation"; }

  Request request;
  Bytes storage; // for data that must last as long as the errand
};

// Sends an empty message without waiting.
inline void notify(Endpoint &from, const Route &route) {
  auto errand = std::make_unique<Errand>(from);
  start_send(errand->request, route, Buffer::of_bytes(nullptr, 0));
  if (!errand->request.is_complete())
    submit_detached(from, std::move(errand));
}

} // namespace weft::rma
