#include "io/sieve.h"

#include "datatype/block_copy.h"
#include "io/holes.h"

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

template <class Visit> void Sieve::for_each_piece(Range range, Visit visit) const {
  for (Offset begin = range.begin; begin < range.end;) {
    const Offset end = find(begin, false);
    visit(Range{begin, end});
    begin = find(end, true);
  }
}

std::vector<Sieve::Cluster> Sieve::clusters() const {
  std::vector<Cluster> all;
  for_each_piece(dirty_, [&](Range piece) {
    if (all.empty() || Range{all.back().range.end, piece.begin}.size() >= sieving_distance)
      all.push_back({piece, 0});
    all.back().range.end = piece.end;
    ++all.back().pieces;
  });
  return all;
}

void Sieve::store_with_holes(const Storage &storage, Range range) const {
  const HoleFilling filling;
  const Bytes merged = allocate_bytes(range.size());
  const std::span whole(merged.get(), range.size());
  std::ranges::fill(whole.subspan(storage.read(range.begin, whole)), std::byte{});
  for_each_piece(range, [&](Range piece) {
    copy_short(&whole[piece.begin - range.begin], at(piece.begin), piece.size());
  });
  storage.write(range.begin, whole);
}

void Sieve::store(const Storage &storage, bool may_fill_holes, const Storage::Lock *held) {
  using Lock = Storage::Lock;
  const std::vector<Cluster> all = clusters();
  const auto store_all = [&](bool fills) {
    for (const Cluster &cluster : all)
      if (fills && cluster.is_dense())
        store_with_holes(storage, cluster.range);
      else
        for_each_piece(cluster.range, [&](Range piece) {
          storage.write(piece.begin, {at(piece.begin), piece.size()});
        });
  };
  const bool fills = may_fill_holes && std::ranges::any_of(all, &Cluster::is_dense);
  const bool may_lie_in_hole = std::ranges::any_of(all, [](const Cluster &each) {
    return each.pieces > 1 || each.range.size() < sieving_distance;
  });
  if (held != nullptr || !may_lie_in_hole)
    return store_all(fills && held != nullptr && held->is_held());
  if (!fills)
    return write_into_holes(storage, dirty_, [&] { store_all(false); });
  const Lock own(storage, dirty_, Lock::Exclusive, Lock::GiveUp);
  store_all(own.is_held());
}

} // namespace weft::io
