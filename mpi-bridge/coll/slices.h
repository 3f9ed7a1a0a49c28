// Reduces parts of the inputs that the ranks of a node have posted, straight from their buffers.
// It combines along the layout's tree, so the bits are those that messages would give.
#pragma once

#include "coll/state.h"

namespace weft::coll {

// For use between two meetings. Both functions return false, and do nothing, if the ranks have
// posted different lengths.
class Slices {
public:
  Slices(State &state, const Reduction &reduction);

  // Does the rank's share of all items, and writes it to the outputs of these positions.
  bool reduce_share(const Range &outputs);
  // Writes these items of the result to the start of `output`.
  bool reduce_part(std::size_t first, std::size_t items, std::byte *output);

private:
  bool lengths_agree() const;
  void reduce_piece(std::byte *out, std::size_t first, std::size_t items);
  const std::byte *evaluate(const Range &range, std::size_t depth, std::size_t first,
                            std::size_t items);
  std::byte *temporary(std::size_t depth);

  const Seat &seat_;
  const BoardUser &board_;
  const Reduction &reduction_;
  const Posting &mine_;
  std::size_t piece_; // in items
  std::vector<Bytes> temporaries_;
};

} // namespace weft::coll
