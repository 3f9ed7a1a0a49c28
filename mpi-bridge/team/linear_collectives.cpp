// Linear forms of the basic collectives, which give way to those of coll/.

#include "coll/basic.h"
#include "p2p/receive.h"
#include "p2p/send.h"

namespace weft::coll {

[[gnu::weak]] void allgather_bytes(Comm &comm, const void *mine, std::size_t size, void *all) {
  for (int peer = 0; peer < comm.size; ++peer)
    send(comm.owner, comm.route(peer, 0, Lane::Collective), Buffer::of_bytes(mine, size));
  for (int peer = 0; peer < comm.size; ++peer)
    receive(comm.owner, comm.pattern(peer, 0, Lane::Collective),
            Buffer::of_bytes(offset_address(all, peer * size), size));
}

[[gnu::weak]] void barrier(Comm &comm) { allgather_bytes(comm, nullptr, 0, nullptr); }

} // namespace weft::coll
