#include "p2p/remote_variants.h"

#include "net/network.h"
#include "p2p/remote.h"

namespace weft {

bool try_send_round_robin(const Endpoint &from, net::ChannelId to, const net::Outgoing &outgoing) {
  // Per thread: on a common count, threads in lockstep would each keep to one channel.
  static WEFT_THREAD_LOCAL unsigned turn = 0;
  const unsigned first = channel_index_for(from.address.mailbox);
  for (Backoff backoff;; backoff.pause()) {
    Channel &channel = channel_table->at(static_cast<int>((first + turn++) % channel_count()));
    const ObjectSection section(channel.lock, std::try_to_lock);
    if (!section)
      continue;
    // No gathering, since the rank's next progress does not flush this channel.
    if (outgoing.header.sequenced != 0)
      channel.send(to, outgoing, false);
    else if (!channel.try_send_eager(to, outgoing))
      return false;
    count_packet_on_vci(channel.index());
    return true;
  }
}

bool poll_serially(Endpoint &endpoint) {
  static constinit ObjectLock engine;
  bool worked = false;
  if (const ObjectSection section{engine, std::try_to_lock})
    channel_table->for_each([&](Channel &channel) { worked |= poll_channel(channel, endpoint); });
  return worked;
}

} // namespace weft
