#include "p2p/flows.h"

#include "p2p/messenger.h"
#include "p2p/remote.h"
#include "p2p/send.h"

namespace weft {
namespace {

constinit std::atomic<bool> is_stopped = false;

} // namespace

void send_steering(Messenger &from, const Address &to, const Envelope &envelope,
                   Steering steering) {
  if (is_stopped.load(std::memory_order_relaxed))
    return;
  steering.from = from.main.address;
  const Header header{envelope, sizeof steering, PacketKind::Steering, 0, 0, to.mailbox};
  Mailbox *const mailbox = shm::mailbox_at(to);
  if (mailbox == nullptr)
    return send_remote_packet(from.main, to, header, std::as_bytes(std::span(&steering, 1)));
  announce_urgent_packet(to);
  mailbox->push(header, &steering);
  mailbox->ask_for_watch();
}

void stop_steering() {
  is_stopped = true;
  // A thread that has missed the flag holds an endpoint's lock, so taking each waits for its send.
  for (Endpoint *each = Endpoint::newest(); each != nullptr; each = each->next_created)
    if (each->messenger.has_flows)
      const ObjectSection section(each->lock);
}

} // namespace weft
