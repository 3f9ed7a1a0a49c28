#include "derive/from_group.h"

#include "comm/group_algebra.h"
#include "derive/context_broadcast.h"
#include "derive/split.h"

#include <string_view>

namespace weft {
namespace {

// FNV-1a, which is the same in every process.
int tag_for(const char *string_tag) {
  const std::string_view text = &required(string_tag, "stringtag");
  std::uint32_t hash = 2166136261U;
  for (const char letter : text)
    hash = (hash ^ static_cast<unsigned char>(letter)) * 16777619U;
  return static_cast<int>(hash >> 1);
}

Envelope envelope_from(const Address &sender, int tag) {
  return {process_context(sender.process) + static_cast<Context>(Subcontext::Creation),
          static_cast<int>(sender.mailbox), tag};
}

Context spread_context(Endpoint &member, const GroupRef &group,
                       const ContextBroadcast::Envelopes &envelopes) {
  Context context = no_context;
  ContextBroadcast tree(member, group, envelopes, context);
  run(member, tree);
  return context;
}

} // namespace

CommRef create_within(Comm &comm, const Group &group, int tag) {
  check_subgroup(comm, group);
  if (group.rank_of(comm.owner.address) == MPI_UNDEFINED)
    return nullptr;
  const auto rank_in_comm = [&](int rank) { return comm.group->rank_of(group.members()[rank]); };
  Group::Builder builder;
  for (int rank = 0; rank < group.size(); ++rank)
    builder.add(comm.peers[rank_in_comm(rank)]);
  const GroupRef members = builder.finish();
  const auto envelopes = [&](int sender) {
    return comm.pattern(rank_in_comm(sender), tag, Subcontext::Creation);
  };
  return child_of(comm, spread_context(comm.owner.main, members, envelopes), members);
}

CommRef create_from_group(const GroupRef &group, const char *string_tag) {
  const int tag = tag_for(string_tag);
  Rank *caller = caller_in(*group);
  if (caller == nullptr)
    fail(MPI_ERR_GROUP, "the calling thread is not a member of the group");
  const auto envelopes = [&](int sender) { return envelope_from(group->members()[sender], tag); };
  return std::make_shared<Comm>(*caller, spread_context(caller->main, group, envelopes), group);
}

Partners partner_by_string(Endpoint &endpoint, const Address &peer, const char *string_tag) {
  const int tag = tag_for(string_tag);
  return {endpoint, {peer, envelope_from(endpoint.address, tag)}, envelope_from(peer, tag)};
}

} // namespace weft
