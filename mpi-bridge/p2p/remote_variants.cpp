#include "p2p/remote_variants.h"

#include "net/network.h"
#include "p2p/remote.h"

namespace weft {

void send_round_robin(Endpoint &from, const Route &route, net::ChannelId to,
                      net::Outgoing outgoing) {
  // Per thread: on a common count, threads in lockstep would each keep to one channel.
  static WEFT_THREAD_LOCAL unsigned turn = 0;
  const unsigned first = channel_index_for(from.address.mailbox);
  const ObjectSection rank_section(from.lock);
  for (Backoff backoff;; backoff.pause()) {
    Channel &channel = channel_table->at(static_cast<int>((first + turn++) % channel_count()));
    const ObjectSection section(channel.lock, std::try_to_lock);
    if (!section)
      continue;
    count_packet_on_vci(channel.index());
    // An RTS keeps its place even so, for its Cancel must not overtake it.
    if (route.may_overtake && channel.try_send_eager(to, outgoing))
      return;
    outgoing.header.sequenced = 1;
    outgoing.prefix = std::bit_cast<net::SequencePrefix>(
        SequenceNumber{from.address.identity(), from.sequencer.next_for(route.to)++});
    // No gathering, since the rank's next progress does not flush this channel.
    return channel.send(to, outgoing, false);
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
