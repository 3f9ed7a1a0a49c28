#include "comm/comm.h"

#include "comm/error_handler.h"

namespace weft {

Comm::Comm(Rank &owner, Context context, GroupRef group, GroupRef remote_group)
    : owner(owner), context(context), group(std::move(group)),
      remote_group(std::move(remote_group)),
      peers((is_inter() ? this->remote_group : this->group)->members()),
      rank(this->group->rank_of(owner.address)), size(this->group->size()) {
  route_host_errors_to_ranks();
}

Comm::~Comm() {
  if (!owner.has_flows.load(std::memory_order_relaxed))
    return;
  owner.outgoing.close_all(context);
  owner.incoming.forget(context);
}

void Comm::delete_attributes() { attributes.remove_all(handle); }

void Comm::fail_peer(int peer, const char *role, int error_class) const {
  const Group &members = is_inter() ? *remote_group : *group;
  const std::size_t processes = members.leaders().size();
  std::string layout = format("%zu process%s", processes, processes == 1 ? "" : "es");
  const std::size_t threads = members.local_ranks().size();
  if (threads * processes == peers.size())
    layout += format(" × %zu thread%s", threads, threads == 1 ? "" : "s");
  else
    layout = "threads of " + layout;
  fail(error_class, "%s %d is outside 0..%zu (%s)", role, peer, peers.size() - 1, layout.c_str());
}

void fail_tag(int tag) { fail(MPI_ERR_TAG, "tag %d is outside 0..%d", tag, tag_upper_bound); }

} // namespace weft
