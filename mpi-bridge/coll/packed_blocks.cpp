#include "coll/packed_blocks.h"

namespace weft::coll {

PackedBlocks PackedBlocks::for_relay(Schedule &schedule, Range range, std::size_t block) {
  PackedBlocks packed;
  packed.data_ = schedule.scratch(range.size() * block);
  packed.block_ = block;
  packed.first_ = range.first;
  return packed;
}

PackedBlocks PackedBlocks::of(Schedule &schedule, const Blocks &blocks, int count,
                              const Hierarchy *hierarchy) {
  PackedBlocks packed;
  packed.hierarchy_ = hierarchy;
  packed.count_ = count;
  if (blocks.varies()) {
    auto *const starts = schedule.make_array<std::size_t>(count + 1);
    for (int position = 0; position < count; ++position)
      starts[position + 1] = starts[position] + blocks[packed.rank_at(position)].bytes();
    packed.starts_ = starts;
  } else {
    packed.block_ = blocks.base.bytes();
  }
  if (!packed.find_in_place(blocks)) {
    packed.data_ = schedule.scratch(packed.start_of(count));
    packed.original_ = &blocks;
  }
  return packed;
}

bool PackedBlocks::find_in_place(const Blocks &blocks) {
  if (!blocks.varies()) {
    data_ = blocks.base.data();
    return block_ == 0 || (blocks.base.slice(0, blocks.base.count * count_).is_contiguous() &&
                           (hierarchy_ == nullptr || hierarchy_->is_in_rank_order()));
  }
  for (int position = 0; position < count_; ++position) {
    const Buffer block = blocks[rank_at(position)];
    if (block.bytes() == 0)
      continue;
    if (starts_[position] == 0)
      data_ = block.data();
    if (!block.is_contiguous() || block.data() != (*this)[position].data())
      return false;
  }
  return true;
}

void PackedBlocks::pack(Schedule &schedule) const {
  if (original_ != nullptr)
    schedule.act([*this] {
      for (int position = 0; position < count_; ++position)
        copy_block((*this)[position], (*original_)[rank_at(position)]);
    });
}

void PackedBlocks::unpack(Schedule &schedule) const {
  if (original_ != nullptr)
    schedule.act([*this] {
      for (int position = 0; position < count_; ++position)
        copy_block((*original_)[rank_at(position)], (*this)[position]);
    });
}

} // namespace weft::coll
