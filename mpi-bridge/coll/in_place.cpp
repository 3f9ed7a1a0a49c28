// The long reductions of one process. While the ranks' data is close, each combines a share of it
// straight from all inputs into all outputs. Every way combines in the same order, so the choice
// never shows in the result.

#include "base/machine.h"
#include "base/peer_copy.h"
#include "base/remoteness.h"
#include "coll/algorithms.h"
#include "coll/patterns.h"

namespace weft::coll {
namespace {

// Stays in the first-level cache between being combined and being copied.
constexpr std::size_t direct_piece = 8 * 1024;
// For less, a rank would spend its time on finding the buffers.
constexpr std::size_t least_share = 1024;
// From here on, a wrong guess of where the data is costs far more than a look.
constexpr std::size_t shortest_probed = 16 * 1024;

struct Offer {
  const std::byte *input;
  std::byte *output; // null if the rank gets no result
  std::size_t bytes;
  bool is_plain; // the buffers have no gaps, and the operator is predefined
  bool prefers_direct;
};

// What the thread has lately found of its peers' inputs.
WEFT_THREAD_LOCAL Remoteness input_remoteness = Remoteness::AtHand;
WEFT_THREAD_LOCAL unsigned short_shares = 0;

// In between, it is faster to have the other cores send their data, unless only the root needs it.
// Where ranks take turns on a core, nothing costs as much as more steps.
bool direct_is_faster(const Plan &plan) {
  static const std::size_t cache_size = private_cache_size();
  if (input_remoteness != Remoteness::OtherCore || must_share_core())
    return input_remoteness == Remoteness::AtHand || must_share_core();
  return plan.call.kind == Kind::Reduce || plan.bytes <= direct_piece || plan.bytes >= cache_size;
}

void probe_input(const std::byte *share, std::size_t size) {
  if (size >= shortest_probed)
    input_remoteness = std::max(remoteness_of(share), remoteness_of(share + size / 2));
  else if (size != 0 && short_shares++ % 8 == 1)
    input_remoteness = remoteness_of(share);
}

// The rank's share of the bytes, and how it combines them.
class Share {
public:
  Share(const Plan &plan, std::span<const Offer> offers)
      : plan_(plan), offers_(offers), item_(plan.call.reduction.item_size()) {
    const std::size_t items = (plan.bytes / item_ + offers.size() - 1) / offers.size();
    const std::size_t bytes =
        round_up(items, std::max<std::size_t>(least_share / item_, 1)) * item_;
    begin = std::min(plan.at.me * bytes, plan.bytes);
    end = std::min(begin + bytes, plan.bytes);
  }

  void combine_and_spread() const {
    const Subtree &whole = plan_.hierarchy().whole();
    const int first = plan_.call.kind == Kind::Reduce ? plan_.root() : plan_.at.me;
    const Bytes spare =
        whole.size() > 2 ? allocate_bytes((spares_for(whole) + 1) * direct_piece) : nullptr;
    const std::size_t piece = direct_piece / item_ * item_;
    for (std::size_t at = begin; at < end; at += piece) {
      const std::size_t size = std::min(piece, end - at);
      const std::byte *const result =
          combine(whole, at, size, offers_[first].output + at, spare.get());
      for (std::size_t step = 1; step < offers_.size(); ++step)
        if (std::byte *const output = offers_[(first + step) % offers_.size()].output)
          copy_to_peer(output + at, result, size, &plan_.at);
    }
  }

  std::size_t begin;
  std::size_t end;

private:
  Subtree half(const Subtree &tree, bool right) const {
    return plan_.hierarchy().half(tree, right);
  }
  std::size_t spares_for(const Subtree &tree) const {
    return tree.size() == 1
               ? 0
               : std::max(spares_for(half(tree, false)), 1 + spares_for(half(tree, true)));
  }
  // Returns where the tree's piece is: at `out`, or still in the input. Only the last step writes
  // to `out`, which may be an input or the first of the spare pieces.
  const std::byte *combine(const Subtree &tree, std::size_t at, std::size_t size, std::byte *out,
                           std::byte *spare) const {
    if (tree.size() == 1)
      return offers_[tree.first].input + at;
    std::byte *const next_spare = offset_address(spare, direct_piece);
    const std::byte *const left = combine(half(tree, false), at, size, spare, spare);
    const std::byte *const right = combine(half(tree, true), at, size, next_spare, next_spare);
    plan_.call.reduction.combine(out, left, right, size / item_);
    return out;
  }

  const Plan &plan_;
  std::span<const Offer> offers_;
  std::size_t item_;
};

void reduce_by_messages(const Plan &plan) {
  plan.schedule.leave_board();
  if (plan.call.kind == Kind::Reduce)
    reduce_halving(plan);
  else if (plan.hierarchy().size() > 2 || plan.bytes >= shortest_halved_swap)
    allreduce_halving(plan);
  else
    allreduce_doubling(plan);
}

void follow_offers(const Plan &plan, std::span<const Offer> offers) {
  if (plan.bytes == 0 || !std::ranges::all_of(offers, &Offer::is_plain))
    return reduce_by_messages(plan);
  const Share share(plan, offers);
  probe_input(offers[(plan.at.me + offers.size() / 2) % offers.size()].input + share.begin,
              share.end - share.begin);
  if (!std::ranges::all_of(offers, &Offer::prefers_direct))
    return reduce_by_messages(plan);
  plan.schedule.act([&share] { share.combine_and_spread(); });
  plan.schedule.allow_second_contact();
  barrier_doubling(plan);
}

// It is also the handshake, since the allreduce of a rank with short data has another size.
std::span<const Offer> exchange_offers(const Plan &plan, const Offer &mine) {
  const std::size_t ranks = plan.hierarchy().size();
  if (plan.board() != nullptr)
    return {share_in_process(plan, mine), ranks};
  static_assert(sizeof mine % sizeof(std::uint64_t) == 0);
  constexpr std::size_t words_each = sizeof mine / sizeof(std::uint64_t);
  // One more makes the size a rare one.
  const std::span words(plan.schedule.make_array<std::uint64_t>(ranks * words_each + 1),
                        ranks * words_each + 1);
  std::memcpy(&words[plan.at.me * words_each], &mine, sizeof mine);
  allreduce_words(plan, words, WordOperator::Or);
  return {reinterpret_cast<const Offer *>(words.data()), ranks};
}

} // namespace

void reduce_in_place(const Plan &plan) {
  if (plan.hierarchy().size() == 1)
    return allreduce_doubling(plan);
  const Call &call = plan.call;
  const bool gets_result = call.kind == Kind::Allreduce || plan.at.me == plan.root();
  const Buffer &input = call.send.base;
  const std::span offers = exchange_offers(
      plan, {input.data(), gets_result ? call.receive.base.data() : nullptr, plan.bytes,
             input.type->dense && !call.reduction.is_users(), direct_is_faster(plan)});
  plan.schedule.act([offers, bytes = plan.bytes] {
    if (std::ranges::count(offers, bytes, &Offer::bytes) != std::ssize(offers))
      fail(MPI_ERR_TRUNCATE,
           "the counts or datatypes of the ranks disagree; WEFT_CHECK=1 names both sides");
  });
  plan.schedule.then_unless_failed([plan, offers] { follow_offers(plan, offers); });
}

} // namespace weft::coll
