// The long reductions of one process. Each rank combines a share straight from all inputs into all
// outputs, unless messages have been faster. Every way combines in the same order, so the choice
// never shows in the result.

#include "base/peer_copy.h"
#include "coll/algorithms.h"
#include "coll/patterns.h"
#include "p2p/direct_copy.h"

namespace weft::coll {
namespace {

// Stays in the first-level cache between being combined and being copied.
constexpr std::size_t direct_piece = 8 * 1024;
// For less, a rank would spend its time on finding the buffers.
constexpr std::size_t least_share = 1024;

struct Offer {
  const std::byte *input;
  std::byte *output; // null if the rank gets no result
  std::size_t bytes;
  bool is_plain; // the buffers have no gaps, and the operator is predefined
  bool prefers_direct;
};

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
          copy_to_peer(output + at, result, size, &plan_.comm());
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

void follow_offers(const Plan &plan, std::span<const Offer> offers, Trial trial) {
  if (plan.bytes == 0 || !std::ranges::all_of(offers, &Offer::is_plain))
    return reduce_by_messages(plan);
  trial.restart();
  const bool is_direct = std::ranges::all_of(offers, &Offer::prefers_direct);
  if (is_direct) {
    const Share share(plan, offers);
    plan.schedule.act([&share] { share.combine_and_spread(); });
    plan.schedule.allow_second_contact();
    barrier_doubling(plan);
  } else {
    reduce_by_messages(plan);
  }
  plan.wait();
  plan.schedule.then([trial, is_direct, bytes = plan.bytes] {
    trial.end(bytes, is_direct ? weight_of_direct_copy(bytes) : 1);
  });
}

// It is also the handshake, since the allreduce of a rank with short data has another size.
std::span<const Offer> exchange_offers(const Plan &plan, const Offer &mine) {
  const std::size_t ranks = plan.hierarchy().size();
  if (plan.board() != nullptr)
    return {share_in_process(plan, mine), ranks};
  static_assert(sizeof mine % sizeof(std::uint64_t) == 0);
  constexpr std::size_t words_each = sizeof mine / sizeof(std::uint64_t);
  // One word more gives the message a length that a rank with short data is unlikely to have.
  const std::span words(plan.schedule.make_array<std::uint64_t>(ranks * words_each + 1),
                        ranks * words_each + 1);
  std::memcpy(&words[plan.at.me * words_each], &mine, sizeof mine);
  allreduce_words(plan, words, WordOperator::Or);
  return {reinterpret_cast<const Offer *>(words.data()), ranks};
}

} // namespace

void reduce_in_place(const Plan &plan) {
  const Call &call = plan.call;
  // One round on the board takes less than the two that the offers and their end would.
  if (const Board *const board = plan.board();
      plan.hierarchy().size() == 1 || (call.kind == Kind::Allreduce && board != nullptr &&
                                       plan.bytes != 0 && plan.bytes <= board->slot_size()))
    return allreduce_doubling(plan);
  // One rank decides for all. Where ranks take turns on a core, nothing costs as much as more
  // steps.
  const bool decides =
      plan.at.me == (call.kind == Kind::Reduce ? plan.root() : 0) && !must_share_core();
  const Trial trial =
      decides && settings.copy == CopyChoice::Measured
          ? Trial(reinterpret_cast<std::uintptr_t>(&plan.at) + static_cast<unsigned>(call.kind),
                  plan.bytes)
          : Trial();
  const bool prefers_direct =
      !decides || trial.takes_rival() || settings.copy == CopyChoice::Direct;
  const bool gets_result = call.kind == Kind::Allreduce || plan.at.me == plan.root();
  const Buffer &input = call.send.base;
  const std::span offers = exchange_offers(
      plan, {input.data(), gets_result ? call.receive.base.data() : nullptr, plan.bytes,
             input.type->dense && !call.reduction.is_users(), prefers_direct});
  plan.schedule.act([offers, bytes = plan.bytes] {
    if (std::ranges::count(offers, bytes, &Offer::bytes) != std::ssize(offers))
      fail(MPI_ERR_TRUNCATE,
           "the counts or datatypes of the ranks disagree; WEFT_CHECK=1 names both sides");
  });
  plan.schedule.then_unless_failed([plan, offers, trial] { follow_offers(plan, offers, trial); });
}

} // namespace weft::coll
