#include "coll/slices.h"

namespace weft::coll {
namespace {

// A piece and its temporaries stay in the first-level cache.
constexpr std::size_t slice_piece_size = 4096;
// Shares are multiples of this, so that ranks rarely write the same line.
constexpr std::size_t share_unit = 2 * cache_line;

} // namespace

Slices::Slices(State &state, const Reduction &reduction)
    : seat_(state.by_process), board_(state.board()), reduction_(reduction),
      mine_(board_.posting_at(seat_.me)),
      piece_(
          std::max<std::size_t>(slice_piece_size / std::max<std::size_t>(mine_.item_size, 1), 1)) {}

bool Slices::lengths_agree() const {
  for (int position = seat_.node.first; position < seat_.node.end; ++position) {
    const Posting &other = board_.posting_at(position);
    if (other.items != mine_.items || other.item_size != mine_.item_size)
      return false;
  }
  return true;
}

bool Slices::reduce_share(const Range &outputs) {
  const std::size_t item_size = mine_.item_size;
  const std::size_t unit =
      std::max<std::size_t>(share_unit / std::max<std::size_t>(item_size, 1), 1);
  const std::size_t share =
      round_up((mine_.items + seat_.node.size() - 1) / seat_.node.size(), unit);
  const std::size_t begin = std::min(share * (seat_.me - seat_.node.first), mine_.items);
  const std::size_t end = std::min(begin + share, mine_.items);
  // The first rank always looks, so a mismatch is found.
  if ((begin != end || seat_.me == seat_.node.first) && !lengths_agree())
    return false;
  const int home = outputs.contains(seat_.me) ? seat_.me : outputs.first;
  for (std::size_t first = begin; item_size != 0 && first < end; first += piece_) {
    const std::size_t items = std::min(piece_, end - first);
    std::byte *const result = board_.posting_at(home).output + first * item_size;
    reduce_piece(result, first, items);
    for (int position = outputs.first; position < outputs.end; ++position)
      if (position != home)
        std::memcpy(board_.posting_at(position).output + first * item_size, result,
                    items * item_size);
  }
  count(Counter::shared_lines_written, round_up((end - begin) * item_size, cache_line) /
                                           cache_line *
                                           (outputs.size() - (home == seat_.me ? 1 : 0)));
  return true;
}

bool Slices::reduce_part(std::size_t first, std::size_t items, std::byte *output) {
  if (!lengths_agree())
    return false;
  for (std::size_t done = 0; mine_.item_size != 0 && done < items; done += piece_)
    reduce_piece(output + done * mine_.item_size, first + done, std::min(piece_, items - done));
  return true;
}

// Only the last step writes to `out`, which may be one of the inputs.
void Slices::reduce_piece(std::byte *out, std::size_t first, std::size_t items) {
  const Layout &layout = *seat_.layout;
  const std::byte *const right = evaluate(layout.right(seat_.node), 0, first, items);
  reduction_.combine(out, evaluate(layout.left(seat_.node), 1, first, items), right, items);
}

// The result for a subtree. It uses the temporaries from `depth` on.
const std::byte *Slices::evaluate(const Range &range, std::size_t depth, std::size_t first,
                                  std::size_t items) {
  if (range.size() == 1)
    return board_.posting_at(range.first).input + first * mine_.item_size;
  const std::byte *const right = evaluate(seat_.layout->right(range), depth, first, items);
  const std::byte *const left = evaluate(seat_.layout->left(range), depth + 1, first, items);
  std::byte *const result = temporary(depth);
  reduction_.combine(result, left, right, items);
  return result;
}

std::byte *Slices::temporary(std::size_t depth) {
  while (temporaries_.size() <= depth)
    temporaries_.push_back(allocate_bytes(std::min(piece_, mine_.items) * mine_.item_size));
  return temporaries_[depth].get();
}

} // namespace weft::coll
