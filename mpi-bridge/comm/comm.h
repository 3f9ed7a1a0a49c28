// One rank's view of a thread communicator. Only that rank, its tasks and its inner teams use it;
// what they change at once is guarded by owner.lock.
#pragma once

#include "comm/attributes.h"
#include "comm/context.h"
#include "comm/group.h"
#include "comm/hints.h"
#include "comm/rank.h"
#include "comm/streams.h"
#include "comm/topology.h"

#include <optional>
#include <string>

namespace weft {

// What a layer above keeps for a communicator.
class CommExtension {
public:
  CommExtension() = default;
  CommExtension(const CommExtension &) = delete;
  CommExtension &operator=(const CommExtension &) = delete;
  virtual ~CommExtension() = default;
};

class Comm : public std::enable_shared_from_this<Comm> {
public:
  // The owner is a member of `group`. With `remote_group` it is an intercommunicator. All members
  // pass the same context, which no other communicator of theirs has.
  Comm(Rank &owner, Context context, GroupRef group, GroupRef remote_group = nullptr);
  ~Comm();
  Comm(const Comm &) = delete;
  Comm &operator=(const Comm &) = delete;

  bool is_inter() const { return remote_group != nullptr; }

  // `peer` is a valid rank of the remote group, if there is one.
  WEFT_INLINE Route route(int peer, int tag,
                          Subcontext subcontext = Subcontext::PointToPoint) const {
    return {peers[peer],
            {context + static_cast<Context>(subcontext), rank, tag},
            subcontext == Subcontext::PointToPoint && hints.allow_overtaking,
            peer};
  }
  WEFT_INLINE Envelope pattern(int peer, int tag,
                               Subcontext subcontext = Subcontext::PointToPoint) const {
    return {context + static_cast<Context>(subcontext), peer, tag};
  }

  // Throws MPI_ERR_RANK, or `error_class`, naming the value as `role`, such as "destination".
  WEFT_INLINE void check_peer(int peer, const char *role, int error_class = MPI_ERR_RANK) const {
    if (static_cast<std::size_t>(peer) >= peers.size()) [[unlikely]]
      fail_peer(peer, role, error_class);
  }

  // Runs the delete callbacks of all attributes, the newest first.
  void delete_attributes();

  // For Subcontext::Derivation. All ranks of both groups ask in the same collective calls.
  int next_derivation_tag() { return static_cast<int>(derivations_++ % (1U << 31)); }

  Rank &owner;
  Context context; // no_context until its MPI_Comm_idup is complete; else constant
  const GroupRef group;
  const GroupRef remote_group;
  const Members peers;
  const int rank;
  const int size;
  // The one that the user knows it by. For a team's communicator that is set at each entry.
  MPI_Comm handle = MPI_COMM_NULL;
  Hints hints;
  std::optional<std::string> name;
  // For reports: the function that has made a derived one, and where the program has called it.
  const char *made_by = nullptr;
  const void *made_at = nullptr;
  // MPI_ERRHANDLER_NULL until one is set or inherited; see comm/error_handler.h.
  std::atomic<MPI_Errhandler> error_handler = MPI_ERRHANDLER_NULL;
  Attributes attributes{ObjectKind::Communicator, owner.lock};
  std::shared_ptr<const Topology> topology; // null if it has none
  AttachedBuffer attached_buffer;
  std::shared_ptr<Session> session; // null unless it stems from one
  std::unique_ptr<Streams> streams; // null if it has none

  // State of the layers above, made by them on first use.
  std::unique_ptr<CommExtension> collectives;
  std::unique_ptr<CommExtension> inner_teams;

private:
  [[noreturn]] WEFT_COLD void fail_peer(int peer, const char *role, int error_class) const;

  unsigned derivations_ = 0;
};

// The largest tag, as the library reports it. Set by MPI_Init.
inline constinit int tag_upper_bound = 32767;

[[noreturn]] WEFT_COLD void fail_tag(int tag);

WEFT_INLINE void check_tag(int tag) {
  if (static_cast<unsigned>(tag) > static_cast<unsigned>(tag_upper_bound)) [[unlikely]]
    fail_tag(tag);
}

} // namespace weft
