#include "coll/arguments.h"

#include "base/settings.h"
#include "comm/topology.h"
#include "host/library.h"

namespace weft::coll {
namespace {

// Made anew from its parts, since copying what was just stored in pieces would stall.
WEFT_INLINE Buffer checked_buffer(const void *address, MPI_Count count, MPI_Datatype type) {
  return {const_cast<void *>(address), count, Buffer::checked(address, count, type).type};
}

WEFT_INLINE Buffer one_block(const Side &side) {
  return checked_buffer(side.address, side.count, side.type);
}

[[gnu::noinline]] void check_varying(Blocks &blocks, const Side &side, std::size_t peers) {
  blocks.base =
      one_block(side.shape == Side::Shape::Typed ? equal(side.address, 0, MPI_BYTE) : side);
  blocks.consecutive = peers == 0;
  if (peers == 0)
    return;
  if (side.counts.is_null())
    fail_null("the array of counts");
  if (side.displacements.is_null())
    fail_null("the array of displacements");
  if (side.shape == Side::Shape::Typed)
    blocks.types = &required(side.types, "the array of datatypes");
  blocks.counts = side.counts;
  blocks.displacements = side.displacements;
  for (std::size_t peer = 0; peer < peers; ++peer) {
    if (side.counts[peer] == 0)
      continue;
    if (blocks.types == nullptr)
      blocks.base.type = &Datatype::of(side.type); // it has had no items so far
    // With MPI_BOTTOM, a displacement may be the whole address.
    const Buffer block = blocks[static_cast<int>(peer)];
    Buffer::checked(side.address == nullptr && blocks.types != nullptr ? block.address
                                                                       : side.address,
                    block.count, block.type->handle);
  }
}

WEFT_INLINE void check_blocks(Blocks &blocks, const Side &side, std::size_t peers) {
  if (side.shape != Side::Shape::Equal)
    return check_varying(blocks, side, peers);
  blocks.base = one_block(side);
  blocks.consecutive = true;
}

WEFT_INLINE bool is_in_place(const Comm &comm, const void *address) {
  if (address == MPI_IN_PLACE && comm.is_inter())
    fail(MPI_ERR_BUFFER, "MPI_IN_PLACE is not allowed on an intercommunicator");
  return address == MPI_IN_PLACE;
}

// True if they are the same, and the user allows that.
WEFT_INLINE bool check_apart(const Buffer &sent, const Buffer &received) {
  if (sent.address != received.address || sent.type != received.type || sent.bytes() == 0 ||
      received.bytes() == 0) [[likely]]
    return false;
  if (!host::allows_aliased_buffers())
    fail(MPI_ERR_BUFFER, "the send and receive buffers are the same; use MPI_IN_PLACE");
  return true;
}

// What a rank does in a collective that has a root.
struct Role {
  bool root;
  bool member; // has a block of its own, as the root of an intracommunicator also does
};

WEFT_INLINE Role role_of(const Comm &comm, int root) {
  if (comm.is_inter() && (root == MPI_ROOT || root == MPI_PROC_NULL))
    return {root == MPI_ROOT, false};
  comm.check_peer(root, "root", MPI_ERR_ROOT);
  return {!comm.is_inter() && root == comm.rank, true};
}

// Fills in a rank's own block, and the blocks of all ranks if it has them.
WEFT_INLINE void check_own_and_all(const Comm &comm, Role role, const Side &own, const Side &all,
                                   Blocks &own_blocks, Blocks &all_blocks) {
  if (role.root)
    check_blocks(all_blocks, all, comm.peers.size());
  if (!role.member)
    return;
  if (role.root && is_in_place(comm, own.address)) {
    own_blocks.base = all_blocks[comm.rank];
    return;
  }
  own_blocks.base = one_block(own);
  if (role.root && !comm.is_inter())
    check_apart(own_blocks.base, all_blocks[comm.rank]);
}

// For a rank that has both an input and an output of the same size.
WEFT_INLINE Buffer input_beside(const Comm &comm, const void *input, const Buffer &output) {
  if (is_in_place(comm, input))
    return output;
  const Buffer buffer = checked_buffer(input, output.count, output.type->handle);
  check_apart(buffer, output);
  return buffer;
}

} // namespace

Call bcast_call(const Comm &comm, const Side &data, int root) {
  const Role role = role_of(comm, root);
  const Buffer buffer = role.root || role.member ? one_block(data) : Buffer();
  return {Kind::Bcast, root, buffer, buffer};
}

Call gather_call(const Comm &comm, Kind kind, const Side &send, const Side &receive, int root) {
  Call call{kind, root};
  check_own_and_all(comm, role_of(comm, root), send, receive, call.send, call.receive);
  return call;
}

Call scatter_call(const Comm &comm, Kind kind, const Side &send, const Side &receive, int root) {
  Call call{kind, root};
  check_own_and_all(comm, role_of(comm, root), receive, send, call.receive, call.send);
  return call;
}

Call allgather_call(const Comm &comm, Kind kind, Form form, const Side &send, const Side &receive) {
  Call call{kind};
  check_own_and_all(comm, {true, true}, send, receive, call.send, call.receive);
  if (comm.is_inter() || form == Form::Persistent)
    return call;
  // As in MPICH, a short block, such as a name, is filled up by what lies in the rest of its place.
  if (const Buffer place = call.receive[comm.rank];
      call.send.base.bytes() < place.bytes() && !settings.check) [[unlikely]] {
    copy_buffer(place, call.send.base);
    call.send.base = place;
  }
  return call;
}

Call alltoall_call(const Comm &comm, Kind kind, const Side &send, const Side &receive) {
  Call call{kind};
  check_blocks(call.receive, receive, comm.peers.size());
  call.overwrites_input = is_in_place(comm, send.address);
  check_blocks(call.send, call.overwrites_input ? receive : send, comm.peers.size());
  if (!call.overwrites_input && !comm.is_inter() && send.address == receive.address) {
    // One array may hold both sides, with the block that a rank keeps in its place.
    const int next = (comm.rank + 1) % comm.size;
    call.overwrites_input = check_apart(call.send[next], call.receive[next]);
  }
  return call;
}

Call neighbour_call(const Comm &comm, Kind kind, const Side &send, const Side &receive) {
  const Topology &topology = topology_of(comm);
  // A rank without neighbours on one side need not pass a buffer for it.
  const auto check = [](Blocks &blocks, const Side &side, const std::vector<int> &neighbours) {
    if (!neighbours.empty() || side.count < 0)
      check_blocks(blocks, side, neighbours.size());
  };
  Call call{kind};
  check(call.send, send, topology.destinations);
  check(call.receive, receive, topology.sources);
  if (kind == Kind::NeighborAllgather || kind == Kind::NeighborAllgatherv)
    call.send.consecutive = false;
  return call;
}

Call reduce_call(const Comm &comm, const void *input, const Side &output, MPI_Op op, int root) {
  const Role role = role_of(comm, root);
  if (!role.root && !role.member)
    return {Kind::Reduce, root};
  if (!role.root) {
    const Buffer sent = checked_buffer(input, output.count, output.type);
    return {Kind::Reduce, root, sent, {}, Reduction(op, Datatype::of(output.type))};
  }
  const Buffer result = one_block(output);
  return {Kind::Reduce, root, role.member ? input_beside(comm, input, result) : Buffer(), result,
          Reduction(op, Datatype::of(output.type))};
}

Call allreduce_call(const Comm &comm, Kind kind, const void *input, const Side &output, MPI_Op op) {
  if (kind != Kind::Allreduce) {
    if (comm.is_inter())
      fail(MPI_ERR_COMM, "a scan needs an intracommunicator");
    if (kind == Kind::Exscan && comm.rank == 0 && output.address == nullptr &&
        input != MPI_IN_PLACE) {
      const Buffer sent = Buffer::checked(input, output.count, output.type);
      return {kind, 0, sent, {}, Reduction(op, Datatype::of(output.type))};
    }
  }
  const Buffer result = one_block(output);
  return {kind, 0, input_beside(comm, input, result), result,
          Reduction(op, Datatype::of(output.type))};
}

Call reduce_scatter_call(const Comm &comm, Kind kind, const void *input, const Side &output,
                         MPI_Op op) {
  const bool varies = kind == Kind::ReduceScatter;
  if (varies && output.counts.is_null())
    fail_null("the array of counts");
  MPI_Count total = 0;
  for (int rank = 0; rank < (varies ? comm.size : 1); ++rank) {
    MPI_Count count = varies ? output.counts[rank] : output.count;
    if (count < 0)
      fail(MPI_ERR_COUNT, "count %lld is negative", count);
    if (__builtin_mul_overflow(count, varies ? 1 : comm.size, &count) ||
        __builtin_add_overflow(total, count, &total))
      fail(MPI_ERR_COUNT, "the sum of the counts exceeds the address space");
  }
  const bool in_place = is_in_place(comm, input);
  const Buffer sent = checked_buffer(in_place ? output.address : input, total, output.type);
  const Buffer result =
      checked_buffer(output.address, varies ? output.counts[comm.rank] : output.count, output.type);
  if (!in_place)
    check_apart(sent, result);
  return {kind, 0, sent, result, Reduction(op, Datatype::of(output.type)), output.counts};
}

} // namespace weft::coll
