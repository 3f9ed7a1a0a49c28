#include "io/sieve.h"

#include "datatype/block_copy.h"

#include <bit>

namespace weft::io {

void Sieve::place(Range range) {
  if (range.size() > capacity_) {
    bytes_ = allocate_bytes(range.size());
    capacity_ = range.size();
  }
  range_ = range;
  dirty_ = {};
}

Offset Sieve::load(const Storage &storage) {
  return range_.begin +
         static_cast<Offset>(storage.read(range_.begin, {bytes_.get(), range_.size()}));
}

std::byte *Sieve::get(const Run &run, std::byte *packed) const {
  copy_blocks({packed, static_cast<MPI_Count>(run.size)}, {at(run.offset), run.stride}, run.size,
              run.count);
  return packed + run.bytes();
}

WEFT_INLINE void Sieve::mark(std::size_t first, std::size_t end) {
  const std::size_t word = first / 64;
  const std::size_t last_word = (end - 1) / 64;
  const std::uint64_t from_first = UINT64_MAX << first % 64;
  const std::uint64_t to_last = UINT64_MAX >> (63 - (end - 1) % 64);
  if (word == last_word) {
    marks_[word] |= from_first & to_last;
    return;
  }
  marks_[word] |= from_first;
  std::fill(&marks_[word + 1], &marks_[last_word], UINT64_MAX);
  marks_[last_word] |= to_last;
}

const std::byte *Sieve::put(const Run &run, const std::byte *packed) {
  if (dirty_.empty())
    marks_.assign(range_.size() / 64 + 1, 0);
  copy_blocks({at(run.offset), run.stride},
              {const_cast<std::byte *>(packed), static_cast<MPI_Count>(run.size)}, run.size,
              run.count);
  std::size_t first = run.offset - range_.begin;
  for (std::size_t piece = 0; piece < run.count; ++piece, first += run.stride)
    mark(first, first + run.size);
  dirty_ =
      dirty_.joined({run.offset, run.offset_of(run.count - 1) + static_cast<Offset>(run.size)});
  return packed + run.bytes();
}

Offset Sieve::find(Offset from, bool put) const {
  const std::size_t end = dirty_.end - range_.begin;
  std::size_t bit = from - range_.begin;
  for (; bit < end; bit += 64 - bit % 64) {
    const std::uint64_t word = put ? marks_[bit / 64] : ~marks_[bit / 64];
    if (const std::uint64_t rest = word >> bit % 64) {
      bit += std::countr_zero(rest);
      break;
    }
  }
  return range_.begin + static_cast<Offset>(std::min(bit, end));
}

template <class Visit> void Sieve::for_each_dirty_range(Visit visit) const {
  for (Offset begin = dirty_.begin; begin < dirty_.end;) {
    const Offset end = find(begin, false);
    visit(Range{begin, end});
    begin = find(end, true);
  }
}

void Sieve::store(const Storage &storage, bool may_fill_holes) {
  std::size_t pieces = 0;
  if (may_fill_holes)
    for_each_dirty_range([&](Range) { ++pieces; });
  if (pieces <= 2 || dirty_.size() / pieces >= sieving_distance) {
    for_each_dirty_range(
        [&](Range piece) { storage.write(piece.begin, {at(piece.begin), piece.size()}); });
    return;
  }
  const Bytes merged = allocate_bytes(dirty_.size());
  const std::span whole(merged.get(), dirty_.size());
  std::ranges::fill(whole.subspan(storage.read(dirty_.begin, whole)), std::byte{});
  for_each_dirty_range([&](Range piece) {
    copy_short(&whole[piece.begin - dirty_.begin], at(piece.begin), piece.size());
  });
  storage.write(dirty_.begin, whole);
}

} // namespace weft::io
