#include "derive/duplicate.h"

#include "coll/basic.h"
#include "comm/group_algebra.h"
#include "comm/lookup.h"
#include "derive/context_broadcast.h"
#include "derive/intercomm.h"

#include <algorithm>
#include <exception>

namespace weft {
namespace {

// A rank's term of the sum that gives all of them the context. A broadcast would do, but programs
// count on MPICH's allreduce here: no rank leaves before all have entered.
Context context_term(const Comm &comm, const Streams *streams) {
  return comm.rank == 0 ? fresh_context(streams != nullptr ? streams->contexts() : 1) : no_context;
}

// Takes its place in the communicator's order of collectives.
std::unique_ptr<Operation> make_context_agreement(Comm &comm, Context &context) {
  if (!comm.is_inter()) {
    context = context_term(comm, comm.streams.get());
    return coll::make_sum(comm, context);
  }
  const int tag = comm.next_derivation_tag();
  return std::make_unique<ContextBroadcast>(
      comm.owner.main, both_groups(comm, comes_first(comm)),
      [&](int sender) { return comm.pattern(sender, tag, Subcontext::Derivation); }, context);
}

// Gives a fresh context to the communicator that `make()` returns, if it returns one. The making
// takes about as long as the agreement, so the two overlap.
template <class Make> CommRef with_agreed_context(Comm &comm, const Streams *streams, Make make) {
  Context context = no_context;
  CommRef child;
  if (comm.is_inter()) {
    run(comm.owner.main, *make_context_agreement(comm, context));
    child = make();
  } else {
    context = context_term(comm, streams);
    coll::sum_during(comm, context, [&] { child = make(); });
  }
  if (child != nullptr)
    child->context = context;
  return child;
}

class PendingDuplicate : public Operation {
public:
  // Without a `copy` it only plays this rank's part for the others.
  PendingDuplicate(Comm &original, CommRef copy)
      : original_(original.shared_from_this()), copy_(std::move(copy)),
        agreement_(make_context_agreement(original, context_)) {}

  void start() override { agreement_->start(); }
  bool advance() override {
    if (!agreement_->advance())
      return false;
    if (copy_ != nullptr)
      copy_->context = context_;
    return true;
  }
  std::string describe() const override { return "MPI_Comm_idup"; }

private:
  CommRef original_;
  CommRef copy_;
  Context context_ = no_context;
  std::unique_ptr<Operation> agreement_;
};

GroupRef first_members(const Comm &comm, int count) {
  Group::Builder members;
  for (int rank = 0; rank < count; ++rank)
    members.add(comm.peers[rank]);
  return members.finish();
}

// It has no context yet.
CommRef copy_of(const Comm &comm, Hints hints) {
  CommRef copy = child_of(comm, no_context, comm.group, comm.remote_group);
  copy->hints = hints;
  copy->topology = comm.topology;
  if (comm.streams != nullptr)
    copy->streams = std::make_unique<Streams>(comm.streams->own, comm.streams->most);
  return copy;
}

MPI_Comm publish_with_attributes(CommRef made, const Comm &original) {
  Comm &copy = *made;
  publish_comm(std::move(made));
  try {
    original.attributes.copy_to(copy.attributes, original.handle);
  } catch (const Error &) {
    copy.attributes.discard_all(copy.handle);
    retire_comm(copy);
    throw;
  }
  return copy.handle;
}

} // namespace

CommRef private_duplicate(Comm &comm) {
  return with_agreed_context(
      comm, nullptr, [&] { return child_of(comm, no_context, comm.group, comm.remote_group); });
}

CommRef private_union(Comm &intercomm) {
  return with_agreed_context(intercomm, nullptr, [&] {
    return child_of(intercomm, no_context, both_groups(intercomm, comes_first(intercomm)));
  });
}

CommRef stream_duplicate(Comm &comm, std::vector<host::Stream> own) {
  const auto counts = coll::gather_once(comm, static_cast<int>(own.size()));
  auto streams = std::make_unique<Streams>(std::move(own), std::ranges::max(*counts));
  CommRef copy = with_agreed_context(comm, streams.get(),
                                     [&] { return child_of(comm, no_context, comm.group); });
  copy->streams = std::move(streams);
  return copy;
}

CommRef caller_alone(const Comm &comm) {
  return child_of(comm, fresh_context_of_thread(), including(*comm.group, {&comm.rank, 1}));
}

CommRef first_ranks_of(Comm &comm, int count, const std::function<Topology()> &make_topology) {
  return with_agreed_context(comm, nullptr, [&]() -> CommRef {
    if (comm.rank >= count)
      return nullptr;
    CommRef child =
        child_of(comm, no_context, count == comm.size ? comm.group : first_members(comm, count));
    child->topology = std::make_shared<Topology>(make_topology());
    return child;
  });
}

MPI_Comm duplicate(Comm &comm, Hints hints) {
  return publish_with_attributes(
      with_agreed_context(comm, comm.streams.get(), [&] { return copy_of(comm, hints); }), comm);
}

MPI_Comm start_duplicate(Comm &comm, Hints hints, MPI_Request &request) {
  CommRef copy;
  try {
    copy = copy_of(comm, hints);
    publish_with_attributes(copy, comm);
  } catch (const Error &) {
    submit_detached(comm.owner.main, std::make_unique<PendingDuplicate>(comm, nullptr));
    throw;
  }
  request = submit(comm.owner.main, std::make_unique<PendingDuplicate>(comm, copy), comm.handle);
  return copy->handle;
}

} // namespace weft
