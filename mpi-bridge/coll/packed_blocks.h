// The packed blocks of a stretch of positions, in their order, so that any range is one message.
#pragma once

#include "coll/plan.h"

namespace weft::coll {

// A view. By default all blocks are empty.
class PackedBlocks {
public:
  PackedBlocks() = default;

  // Scratch for equal blocks.
  static PackedBlocks for_relay(Schedule &schedule, Range range, std::size_t block);
  // For a user's blocks: the buffer itself if they lie that way in it, and else scratch. Without a
  // hierarchy, positions are ranks.
  static PackedBlocks of(Schedule &schedule, const Blocks &blocks, int count,
                         const Hierarchy *hierarchy);

  Buffer operator[](Range range) const {
    return Buffer::of_bytes(offset_address(data_, static_cast<MPI_Count>(start_of(range.first))),
                            start_of(range.end) - start_of(range.first));
  }
  Buffer operator[](int position) const { return (*this)[Range{position, position + 1}]; }

  // From and to the user's blocks.
  void pack(Schedule &schedule) const;
  void unpack(Schedule &schedule) const;

private:
  std::size_t start_of(int position) const {
    return starts_ != nullptr ? starts_[position] : (position - first_) * block_;
  }
  int rank_at(int position) const {
    return hierarchy_ != nullptr ? hierarchy_->rank_at(position) : position;
  }
  bool find_in_place(const Blocks &blocks);

  std::byte *data_ = nullptr;
  std::size_t block_ = 0;
  const std::size_t *starts_ = nullptr; // if the blocks vary
  const Blocks *original_ = nullptr;    // if this is a copy
  const Hierarchy *hierarchy_ = nullptr;
  int first_ = 0;
  int count_ = 0;
};

} // namespace weft::coll
