#include "batch.h"
#include <cstring>

namespace {

// What the members of one collective agree on.
struct Plan {
  explicit Plan(Batch &batch)
      : team(batch.team), bytes(batch.shared.messageSize((4 << 20) / team.members())),
        signature(batch.shared, bytes), units(signature.unitsIn(bytes)),
        sizes(batch.shared.split()) {
    int chosen = batch.shared.below(team.members());
    isRoot = chosen == team.self();
    isLeaf = team.isPeer(chosen);
    root = isLeaf ? chosen - team.firstPeer() : isRoot ? MPI_ROOT : MPI_PROC_NULL;
    inPlace = batch.shared.oneIn(3) && !team.isInter;
  }

  // In a v or w collective. A negative member stands for all.
  int unitsBetween(int from, int to) const {
    if (inPlace && from > to && to >= 0)
      std::swap(from, to);
    Random random = sizes.of(from).of(to);
    return random.oneIn(4) ? 0 : random.oneIn(2) ? units : random.below(units + 1);
  }

  template <class Units> std::vector<int> forEachPeer(Units unitsOf) const {
    std::vector<int> all(team.peers);
    for (int peer = 0; peer < team.peers; peer++)
      all[peer] = unitsOf(team.firstPeer() + peer);
    return all;
  }
  std::vector<int> unitsOfEachPeer() const {
    return forEachPeer([&](int peer) { return unitsBetween(peer, -1); });
  }

  const Team &team;
  int bytes;
  Signature signature;
  int units;
  Random sizes;
  int root;
  // A leaf sends to the root or receives from it; within one group, so does the root.
  bool isRoot, isLeaf, inPlace;
};

void broadcast(Batch &b, const Plan &p) {
  const Shape &shape = b.shape(p.signature);
  COLLECTIVE(b, Bcast, bcast, b.buffer(shape, p.units), p.units * shape.count, shape.type, p.root);
}

// Gather, scatter and allgather: one block on one side, and one for each peer on the other.
void oneAndAll(Batch &b, const Plan &p) {
  enum { Gather, Scatter, Allgather } kind = b.shared.pick({Gather, Scatter, Allgather});
  const bool varies = b.shared.oneIn(2), hasAll = p.isRoot || kind == Allgather;
  const Shape &one = b.shape(p.signature), &all = b.shape(p.signature);
  const Blocks &blocks = b.blocks(all, p.unitsOfEachPeer());
  const int units = varies ? p.unitsBetween(p.team.self(), -1) : p.units;
  void *mine = p.inPlace && hasAll ? MPI_IN_PLACE : b.buffer(one, units);
  void *whole = hasAll ? b.buffer(all, varies ? blocks.units : units * p.team.peers) : nullptr;
  const int count = units * one.count, each = units * all.count;
  const int *counts = blocks.counts.data(), *offsets = blocks.offsets.data();

  if (kind == Gather && varies)
    COLLECTIVE(b, Gatherv, gatherv, mine, count, one.type, whole, counts, offsets, all.type,
               p.root);
  else if (kind == Gather)
    COLLECTIVE(b, Gather, gather, mine, count, one.type, whole, each, all.type, p.root);
  else if (kind == Scatter && varies)
    COLLECTIVE(b, Scatterv, scatterv, whole, counts, offsets, all.type, mine, count, one.type,
               p.root);
  else if (kind == Scatter)
    COLLECTIVE(b, Scatter, scatter, whole, each, all.type, mine, count, one.type, p.root);
  else if (varies)
    COLLECTIVE(b, Allgatherv, allgatherv, mine, count, one.type, whole, counts, offsets, all.type);
  else
    COLLECTIVE(b, Allgather, allgather, mine, count, one.type, whole, each, all.type);
}

void allToAll(Batch &b, const Plan &p) {
  const int self = p.team.self(), way = b.shared.below(3);
  const Shape &out = b.shape(p.signature), &in = b.shape(p.signature);
  const Blocks &to = b.blocks(out, p.forEachPeer([&](int i) { return p.unitsBetween(self, i); }));
  const Blocks &from = b.blocks(in, p.forEachPeer([&](int i) { return p.unitsBetween(i, self); }));
  const int even = p.units * p.team.peers;
  void *send = p.inPlace ? MPI_IN_PLACE : b.buffer(out, way == 0 ? even : to.units);
  void *receive = b.buffer(in, way == 0 ? even : from.units);
  if (way == 0)
    COLLECTIVE(b, Alltoall, alltoall, send, p.units * out.count, out.type, receive,
               p.units * in.count, in.type);
  else if (way == 1)
    COLLECTIVE(b, Alltoallv, alltoallv, send, to.counts.data(), to.offsets.data(), out.type,
               receive, from.counts.data(), from.offsets.data(), in.type);
  else
    COLLECTIVE(b, Alltoallw, alltoallw, send, to.counts.data(), to.byteOffsets.data(),
               to.types.data(), receive, from.counts.data(), from.byteOffsets.data(),
               from.types.data());
}

// Composes maps x -> a x + b, which is associative but not commutative. An item holds a and b in
// its first and last word.
void compose(void *left, void *right, int *count, MPI_Datatype *type) {
  MPI_Aint lowerBound, extent;
  MPI_Type_get_extent(*type, &lowerBound, &extent);
  const size_t words = extent / 4;
  auto *first = static_cast<uint32_t *>(left), *second = static_cast<uint32_t *>(right);
  for (int i = 0; i < *count; i++, first += words, second += words) {
    second[words - 1] += (second[0] | 1) * first[words - 1];
    second[0] = (second[0] | 1) * (first[0] | 1);
  }
}

void add(void *left, void *right, int *count, MPI_Datatype *) {
  for (int i = 0; i < *count; i++)
    static_cast<uint32_t *>(right)[i] += static_cast<uint32_t *>(left)[i];
}

struct UserOperators {
  UserOperators() {
    MPI_Op_create(compose, 0, &composition);
    MPI_Op_create(add, 1, &addition);
    MPI_Type_vector(2, 1, 2, MPI_UINT32_T, &pairWithGap);
    MPI_Type_commit(&pairWithGap);
  }
  ~UserOperators() {
    MPI_Op_free(&composition);
    MPI_Op_free(&addition);
    MPI_Type_free(&pairWithGap);
  }

  MPI_Op composition, addition;
  MPI_Datatype pairWithGap;
};

// The data is random bits, so only operators that are exact on any bits will do.
std::pair<MPI_Op, MPI_Datatype> pickOperator(Random &random, const UserOperators &user) {
  switch (random.below(6)) {
  case 0:
  case 1:
    return {user.composition, random.pick({MPI_2INT, user.pairWithGap})};
  case 2:
    return random.pick<std::pair<MPI_Op, MPI_Datatype>>(
        {{user.addition, MPI_UINT32_T}, {MPI_MAXLOC, MPI_2INT}, {MPI_MINLOC, MPI_2INT}});
  case 3:
    return {random.pick({MPI_MAX, MPI_MIN}), random.pick({MPI_INT, MPI_SHORT, MPI_UNSIGNED_LONG})};
  default:
    return {random.pick({MPI_SUM, MPI_SUM, MPI_PROD, MPI_BXOR, MPI_BAND, MPI_BOR}),
            random.pick({MPI_UNSIGNED_CHAR, MPI_UNSIGNED, MPI_UINT64_T})};
  }
}

void reduceAndScatter(Batch &b, const Plan &p, const Shape &shape, int count, MPI_Op op) {
  const Team &team = p.team;
  // The groups of an intercommunicator must reach the same total.
  const bool varies = b.shared.oneIn(2);
  const int each = count / team.members() * (team.isInter ? team.peers : 1);
  std::vector<int> units(team.size, each);
  Random moves = p.sizes.of(team.first);
  for (int i = 1; varies && i < team.size; i++) {
    int moved = moves.pick({0, units[i - 1], moves.below(units[i - 1] + 1)});
    units[i - 1] -= moved, units[i] += moved;
  }

  void *send = p.inPlace ? MPI_IN_PLACE : b.buffer(shape, each * team.size);
  char *receive = b.buffer(shape, p.inPlace ? each * team.size : units[team.rank], !p.inPlace);
  if (p.inPlace)
    b.results.emplace_back(
        [receive, bytes = units[team.rank] * shape.extent] { return digestOf(receive, bytes); });
  if (varies)
    COLLECTIVE(b, Reduce_scatter, reduce_scatter, send, receive,
               b.blocks(shape, units).counts.data(), shape.type, op);
  else
    COLLECTIVE(b, Reduce_scatter_block, reduce_scatter_block, send, receive, each, shape.type, op);
}

void reduce(Batch &b, const Plan &p, const UserOperators &user) {
  auto [op, type] = pickOperator(b.shared, user);
  const Shape &shape = b.shape(type);
  const int count = p.bytes / shape.extent;
  enum {
    Reduce,
    Allreduce,
    Scatter,
    Scan,
    Exscan
  } kind = p.team.isInter ? b.shared.pick({Reduce, Allreduce, Scatter})
                          : b.shared.pick({Reduce, Allreduce, Allreduce, Scatter, Scan, Exscan});
  if (kind == Scatter)
    return reduceAndScatter(b, p, shape, count, op);

  const bool receives = kind != Reduce || p.isRoot;
  void *send = p.inPlace && receives ? MPI_IN_PLACE : b.buffer(shape, count);
  void *receive = b.buffer(shape, count, receives && (kind != Exscan || p.team.rank > 0));
  if (kind == Reduce)
    COLLECTIVE(b, Reduce, reduce, send, receive, count, type, op, p.root);
  else if (kind == Allreduce)
    COLLECTIVE(b, Allreduce, allreduce, send, receive, count, type, op);
  else if (kind == Scan)
    COLLECTIVE(b, Scan, scan, send, receive, count, type, op);
  else
    COLLECTIVE(b, Exscan, exscan, send, receive, count, type, op);
}

} // namespace

void runCollectives(const Team &team, Random random) {
  UserOperators user;
  Batch batch(team, random);
  for (int left = batch.shared.between(1, 3); left > 0; left--) {
    Plan plan(batch);
    int kind = batch.shared.below(16);
    if (kind < 1)
      COLLECTIVE(batch, Barrier, barrier);
    else if (kind < 3)
      broadcast(batch, plan);
    else if (kind < 8)
      oneAndAll(batch, plan);
    else if (kind < 10)
      allToAll(batch, plan);
    else
      reduce(batch, plan, user);
  }
  batch.finish();
}

void runNeighbourCollectives(const Team &team, Random random, const std::vector<int> &sources,
                             const std::vector<int> &destinations) {
  Batch b(team, random);
  for (int left = b.shared.between(1, 3); left > 0; left--) {
    Plan p(b);
    enum {
      Allgather,
      Allgatherv,
      Alltoall,
      Alltoallv,
      Alltoallw
    } kind = b.shared.pick({Allgather, Allgatherv, Alltoall, Alltoallv, Alltoallw});
    std::vector<int> unitsIn = sources, unitsOut = destinations;
    for (int &entry : unitsIn)
      entry = p.unitsBetween(entry, kind == Allgatherv ? -1 : team.rank);
    for (int &entry : unitsOut)
      entry = p.unitsBetween(team.rank, entry);
    const Shape &out = b.shape(p.signature), &in = b.shape(p.signature);
    const Blocks &to = b.blocks(out, unitsOut), &from = b.blocks(in, unitsIn);
    void *send = b.buffer(out, (p.units + 1) * (destinations.size() + 1));
    void *receive = b.buffer(in, (p.units + 1) * sources.size());

    if (kind == Allgather)
      COLLECTIVE(b, Neighbor_allgather, neighbor_allgather, send, p.units * out.count, out.type,
                 receive, p.units * in.count, in.type);
    else if (kind == Allgatherv)
      COLLECTIVE(b, Neighbor_allgatherv, neighbor_allgatherv, send,
                 p.unitsBetween(team.rank, -1) * out.count, out.type, receive, from.counts.data(),
                 from.offsets.data(), in.type);
    else if (kind == Alltoall)
      COLLECTIVE(b, Neighbor_alltoall, neighbor_alltoall, send, p.units * out.count, out.type,
                 receive, p.units * in.count, in.type);
    else if (kind == Alltoallv)
      COLLECTIVE(b, Neighbor_alltoallv, neighbor_alltoallv, send, to.counts.data(),
                 to.offsets.data(), out.type, receive, from.counts.data(), from.offsets.data(),
                 in.type);
    else
      COLLECTIVE(b, Neighbor_alltoallw, neighbor_alltoallw, send, to.counts.data(),
                 to.addresses.data(), to.types.data(), receive, from.counts.data(),
                 from.addresses.data(), from.types.data());
  }
  b.finish();
}
