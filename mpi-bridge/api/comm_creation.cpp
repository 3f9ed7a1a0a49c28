// Making and freeing communicators.

#include "api/comm_arguments.h"
#include "api/dynamic_processes.h"
#include "coll/collective.h"
#include "comm/group_handle.h"
#include "derive/duplicate.h"
#include "derive/from_group.h"
#include "derive/hardware_split.h"
#include "derive/intercomm.h"
#include "derive/split.h"

namespace weft::api {
namespace {

// Calls that start from a group raise their errors through the handler that they were given.
template <class Make>
void from_group(MPI_Group group, MPI_Errhandler errhandler, MPI_Info info, MPI_Comm *newcomm,
                Make make) {
  const MPI_Errhandler handler = errhandler == MPI_ERRHANDLER_NULL
                                     ? MPI_ERRORS_ARE_FATAL
                                     : checked_handler(ObjectKind::Communicator, errhandler);
  try {
    MPI_Comm &result = comm_result(newcomm);
    const Hints hints = Hints().updated(info);
    const CommRef comm = make();
    if (comm != nullptr) {
      comm->error_handler = handler;
      comm->hints = hints;
      comm->session = session_of(group);
    }
    result = handle_for(comm);
  } catch (Error &error) {
    error.scope = errhandler;
    throw;
  }
}

void require_freeable(const Comm &comm) {
  if (&comm == comm.owner.self.get())
    fail(MPI_ERR_COMM, "MPI_COMM_SELF cannot be freed");
  if (!is_published(comm))
    fail(MPI_ERR_COMM, "a team's own communicator cannot be freed; it lasts as long as its parent");
}

void destroy(Comm &comm) {
  comm.delete_attributes();
  if (comm.attached_buffer.is_attached())
    comm.attached_buffer.detach(comm.owner.main);
  retire_comm(comm);
}

int release(MPI_Comm *comm, void (*for_threads)(Comm &)) {
  if (comm == nullptr)
    return pass_to_host;
  MPI_Comm meant = *comm;
  Comm *found = find_comm(meant);
  if (meant != *comm)
    fail(MPI_ERR_COMM, "a team's parent cannot be freed inside the region");
  if (found == nullptr)
    return pass_to_host;
  require_freeable(*found);
  for_threads(*found);
  *comm = MPI_COMM_NULL;
  return MPI_SUCCESS;
}

} // namespace

void Comm_dup(Comm &comm, MPI_Comm *newcomm) { Comm_dup_with_info(comm, MPI_INFO_NULL, newcomm); }

void Comm_dup_with_info(Comm &comm, MPI_Info info, MPI_Comm *newcomm) {
  MPI_Comm &result = comm_result(newcomm);
  result = duplicate(comm, Hints().updated(info));
}

void Comm_idup(Comm &comm, MPI_Comm *newcomm, MPI_Request *request) {
  Comm_idup_with_info(comm, MPI_INFO_NULL, newcomm, request);
}

void Comm_idup_with_info(Comm &comm, MPI_Info info, MPI_Comm *newcomm, MPI_Request *request) {
  MPI_Comm &result = comm_result(newcomm);
  required(request, "request") = MPI_REQUEST_NULL;
  result = start_duplicate(comm, Hints().updated(info), *request);
}

void Comm_split(Comm &comm, int color, int key, MPI_Comm *newcomm) {
  MPI_Comm &result = comm_result(newcomm);
  // Like MPICH, this takes negative colors too.
  result = handle_for(
      split(comm, color == MPI_UNDEFINED ? no_color : static_cast<std::uint32_t>(color), key));
}

void Comm_split_type(Comm &comm, int split_type, int key, MPI_Info info, MPI_Comm *newcomm) {
  MPI_Comm &result = comm_result(newcomm);
  const Hints hints = Hints().updated(info);
  const CommRef part = split_by_type(comm, split_type, key, info);
  if (part != nullptr)
    part->hints = hints;
  result = handle_for(part);
}

void Comm_create(Comm &comm, MPI_Group group, MPI_Comm *newcomm) {
  MPI_Comm &result = comm_result(newcomm);
  result = handle_for(split_by_group(comm, *group_of(group)));
}

void Comm_create_group(Comm &comm, MPI_Group group, int tag, MPI_Comm *newcomm) {
  MPI_Comm &result = comm_result(newcomm);
  require_intracomm(comm);
  check_tag(tag);
  result = handle_for(create_within(comm, *group_of(group), tag));
}

void Comm_create_from_group(MPI_Group group, const char *stringtag, MPI_Info info,
                            MPI_Errhandler errhandler, MPI_Comm *newcomm) {
  from_group(group, errhandler, info, newcomm,
             [&] { return create_from_group(group_of(group), stringtag); });
}

void Intercomm_create(Comm &local_comm, int local_leader, MPI_Comm peer_comm, int remote_leader,
                      int tag, MPI_Comm *newintercomm) {
  MPI_Comm &result = comm_result(newintercomm);
  require_intracomm(local_comm);
  local_comm.check_peer(local_leader, "local leader");
  if (try_intercomm_to_other_job(local_comm, local_leader, peer_comm, remote_leader, tag, result))
    return;
  result = handle_for(connect_groups(local_comm, local_leader, [&] {
    const Comm *peer = find_comm(peer_comm);
    if (peer == nullptr)
      fail(MPI_ERR_COMM, "peer_comm must be a thread communicator, as local_comm is");
    peer->check_peer(remote_leader, "remote leader");
    check_tag(tag);
    if (local_comm.group->rank_of(peer->peers[remote_leader]) != MPI_UNDEFINED)
      fail(MPI_ERR_RANK, "remote leader %d is a member of the local group", remote_leader);
    return partners_in(*peer, remote_leader, remote_leader, tag, Subcontext::Creation);
  }));
}

void Intercomm_create_from_groups(MPI_Group local_group, int local_leader, MPI_Group remote_group,
                                  int remote_leader, const char *stringtag, MPI_Info info,
                                  MPI_Errhandler errhandler, MPI_Comm *newintercomm) {
  from_group(local_group, errhandler, info, newintercomm, [&]() -> CommRef {
    if (local_group == MPI_GROUP_EMPTY || remote_group == MPI_GROUP_EMPTY)
      return nullptr;
    const GroupRef members = group_of(local_group);
    check_rank_in(*members, local_leader, "local leader");
    const CommRef local = create_from_group(members, stringtag);
    return connect_groups(*local, local_leader, [&] {
      const GroupRef remote = group_of(remote_group);
      check_rank_in(*remote, remote_leader, "remote leader");
      const Address &peer = remote->members()[remote_leader];
      if (members->rank_of(peer) != MPI_UNDEFINED)
        fail(MPI_ERR_RANK, "remote leader %d is a member of the local group", remote_leader);
      return partner_by_string(local->owner.main, peer, stringtag);
    });
  });
}

void Intercomm_merge(Comm &intercomm, int high, MPI_Comm *newintracomm) {
  MPI_Comm &result = comm_result(newintracomm);
  require_intercomm(intercomm);
  result = handle_for(merge(intercomm, high != 0));
}

int Comm_free(MPI_Comm *comm) { return release(comm, destroy); }

int Comm_disconnect(MPI_Comm *comm) {
  const auto disconnect = [](Comm &found) {
    coll::perform(found, {coll::Kind::Barrier});
    destroy(found);
  };
  return release(comm, disconnect);
}

} // namespace weft::api
