#include "p2p/endpoint.h"

#include "base/process.h"
#include "net/network.h"
#include "shm/mailboxes.h"

namespace weft {
namespace {

constinit std::atomic<Endpoint *> newest_endpoint = nullptr;
std::mutex creating;

} // namespace

Endpoint::Endpoint(std::uint32_t mailbox)
    : address{process.rank, mailbox, 0}, matcher(settings.list_matcher) {
  channel = channel_for(mailbox);
  if (settings.stats != StatsFormat::Off)
    counters = new Counters;
  const std::lock_guard guard(creating);
  mailboxes.set(mailbox, &inbox);
}

void Endpoint::announce() {
  const std::lock_guard guard(creating);
  next_created = newest_endpoint.load();
  newest_endpoint.store(this);
}

Endpoint *Endpoint::newest() { return newest_endpoint.load(); }

} // namespace weft
