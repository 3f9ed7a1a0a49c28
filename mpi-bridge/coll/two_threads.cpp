// The long reductions of two threads. While their data is close, each combines one half straight
// from the other's buffer. Every way combines in the same order, so the choice never shows in the
// result.

#include "base/machine.h"
#include "base/remoteness.h"
#include "coll/algorithms.h"
#include "coll/digest.h"
#include "coll/patterns.h"

namespace weft::coll {
namespace {

constexpr std::size_t shortest_halved = 32 * 1024;
// Stays in the first-level cache between being combined and being copied.
constexpr std::size_t direct_piece = 8 * 1024;

// The first message. It also serves as the handshake: a peer with short data expects another
// length, and the seal shows up the one length that is the same.
struct Offer {
  static constexpr std::size_t length = 31;

  std::uint32_t own_seal() const {
    return digest_of(reinterpret_cast<std::uintptr_t>(input), bytes);
  }

  const std::byte *input;
  std::byte *output; // null if the rank gets no result
  std::size_t bytes;
  std::uint32_t seal;
  bool is_plain; // the buffers have no gaps, and the operator is predefined
  bool prefers_direct;
};
static_assert(offsetof(Offer, prefers_direct) < Offer::length && Offer::length <= sizeof(Offer));

// What the thread has lately found of its peers' inputs.
WEFT_THREAD_LOCAL Remoteness input_remoteness = Remoteness::AtHand;
WEFT_THREAD_LOCAL unsigned calls_of_two_threads = 0;

// In between, it is faster to have the other core send its data, unless only the root needs it.
bool direct_is_faster(const Plan &plan) {
  static const std::size_t cache_size = private_cache_size();
  if (input_remoteness != Remoteness::OtherCore)
    return input_remoteness == Remoteness::AtHand;
  return plan.call.kind == Kind::Reduce || plan.bytes <= direct_piece || plan.bytes >= cache_size;
}

// To read a long input from another die by mistake costs far more than a second look.
void probe_input(const std::byte *half, std::size_t size) {
  if (size >= shortest_halved)
    input_remoteness = std::max(remoteness_of(half), remoteness_of(half + size / 2));
  else if (calls_of_two_threads++ % 8 == 1)
    input_remoteness = remoteness_of(half);
}

void combine_own_half(const Plan &plan, const Offer &left, const Offer &right) {
  const Reduction &reduction = plan.call.reduction;
  const std::size_t item = reduction.item_size();
  const std::size_t middle = plan.call.send.base.count / 2 * item;
  const std::size_t piece = direct_piece / item * item;
  const bool is_left = plan.at.me == 0;
  std::byte *const own = (is_left ? left : right).output;
  std::byte *const other = (is_left ? right : left).output;
  const std::size_t end = is_left ? middle : plan.bytes;
  for (std::size_t at = is_left ? 0 : middle; at < end; at += piece) {
    const std::size_t size = std::min(piece, end - at);
    reduction.combine((own != nullptr ? own : other) + at, left.input + at, right.input + at,
                      size / item);
    if (own != nullptr && other != nullptr)
      copy_to_peer(other + at, own + at, size);
  }
}

void reduce_by_messages(const Plan &plan) {
  if (plan.call.kind == Kind::Reduce)
    reduce_halving(plan);
  else if (plan.bytes >= shortest_halved)
    allreduce_halving(plan);
  else
    allreduce_doubling(plan);
}

void follow_offers(const Plan &plan, const Offer &mine, const Offer &theirs) {
  const bool are_plain = mine.is_plain && theirs.is_plain && plan.bytes != 0;
  if (are_plain)
    probe_input(theirs.input + plan.at.me * (plan.bytes / 2), plan.bytes / 2);
  if (!are_plain || !mine.prefers_direct || !theirs.prefers_direct)
    return reduce_by_messages(plan);
  plan.schedule.act([plan, &mine, &theirs] {
    combine_own_half(plan, plan.at.me == 0 ? mine : theirs, plan.at.me == 0 ? theirs : mine);
  });
  plan.schedule.allow_second_contact();
  barrier_doubling(plan);
}

} // namespace

void reduce_two_threads(const Plan &plan) {
  const Call &call = plan.call;
  if (plan.hierarchy().size() == 1)
    return allreduce_doubling(plan);
  const bool gets_result = call.kind == Kind::Allreduce || plan.at.me == plan.root();
  const Buffer &input = call.send.base;
  Offer *const offers = plan.schedule.make_array<Offer>(2);
  offers[0] = {input.data(),
               gets_result ? call.receive.base.data() : nullptr,
               plan.bytes,
               0,
               input.type->dense && !call.reduction.is_users(),
               direct_is_faster(plan)};
  offers[0].seal = offers[0].own_seal();
  plan.send(1 - plan.at.me, Buffer::of_bytes(&offers[0], Offer::length));
  plan.receive(1 - plan.at.me, Buffer::of_bytes(&offers[1], Offer::length));
  plan.wait();
  plan.schedule.act([offers] {
    if (offers[1].seal != offers[1].own_seal() || offers[1].bytes != offers[0].bytes)
      fail(MPI_ERR_TRUNCATE,
           "the counts or datatypes of the ranks disagree; WEFT_CHECK=1 names both sides");
  });
  plan.schedule.then_unless_failed([plan, offers] { follow_offers(plan, offers[0], offers[1]); });
}

} // namespace weft::coll
