#include "io/access.h"

#include "io/holes.h"

namespace weft::io {

Access::Access(Setting its_setting, Direction its_direction, const Buffer &buffer)
    : setting(std::move(its_setting)), direction(its_direction), user_(buffer), hold_(*buffer.type),
      memory_(buffer) {
  const Representation &representation = *view().representation;
  if (!representation.is_native() && buffer.bytes() != 0) {
    const std::size_t size = buffer.count * representation.stored_type(*buffer.type)->size;
    converted_ = allocate_bytes(size);
    memory_ = Buffer::of_bytes(converted_.get(), size);
    if (direction == Direction::Write)
      representation.encode(buffer, {converted_.get(), size});
  }
  if (memory_.bytes() % view().etype_size != 0)
    fail(MPI_ERR_IO, "the buffer's %zu bytes are no whole number of etypes, which have %zu",
         memory_.bytes(), view().etype_size);
  if (view().is_empty() && direction == Direction::Write && memory_.bytes() != 0)
    fail(MPI_ERR_IO, "the view's filetype is empty, so it has no room for %zu bytes",
         memory_.bytes());
  portion_.size = asked_size();
}

void Access::start_at(Offset etype) {
  portion_.position = view().position_of_etype(etype, portion_.size);
  range_ = view().range_of(portion_.position, portion_.size);
}

void Access::end_before(Offset file_size) {
  portion_.size = portion_in({0, file_size}).size;
  range_ = view().range_of(portion_.position, portion_.size);
}

Portion Access::portion_in(Range range) const {
  if (!range.overlaps(range_))
    return {portion_.position, 0};
  const std::size_t end = portion_.position + portion_.size;
  const std::size_t first = view().position_at(range.begin, portion_.position, end);
  return {first, view().position_at(range.end, first, end) - first};
}

std::span<std::byte> Access::destination(Portion part, Scratch &scratch) const {
  if (memory_.is_contiguous())
    return {memory_.data() + (part.position - portion_.position), part.size};
  if (scratch.size() < part.size)
    scratch.resize(part.size);
  return {scratch.data(), part.size};
}

std::span<const std::byte> Access::source(Portion part, Scratch &scratch) const {
  const std::span bytes = destination(part, scratch);
  if (!memory_.is_contiguous() && part.size != 0)
    memory_.pack_range(bytes.data(), part.position - portion_.position, part.size);
  return bytes;
}

void Access::deliver(Portion part, const std::byte *bytes) const {
  if (!memory_.is_contiguous() && part.size != 0)
    memory_.unpack_range(bytes, part.position - portion_.position, part.size);
}

void Access::put_into(Sieve &sieve, Portion part, Scratch &scratch) const {
  const std::byte *next = source(part, scratch).data();
  view().for_each_run(part.position, part.size,
                      [&](const Run &run) { next = sieve.put(run, next); });
}

void Access::get_from(const Sieve &sieve, Portion part, Scratch &scratch) const {
  std::byte *const bytes = destination(part, scratch).data();
  std::byte *next = bytes;
  view().for_each_run(part.position, part.size,
                      [&](const Run &run) { next = sieve.get(run, next); });
  deliver(part, bytes);
}

bool Access::may_fill_holes() const {
  return setting.locks == nullptr && storage().is_readable() &&
         setting.hints.sieve_writes != Choice::Disable;
}

std::size_t Access::buffer_size() const {
  return direction == Direction::Write ? setting.hints.write_buffer : setting.hints.read_buffer;
}

std::size_t Access::perform() const {
  using Lock = Storage::Lock;
  if (portion_.size == 0)
    return 0;
  if (!setting.atomic)
    return move(nullptr);
  const Lock::Kind kind = direction == Direction::Write ? Lock::Exclusive : Lock::Shared;
  if (setting.locks != nullptr) {
    const Coordinator::Lock lock(*setting.locks, range_, kind);
    return move(nullptr);
  }
  const Lock lock(storage(), range_, kind, Lock::WaitFor);
  return move(&lock);
}

std::size_t Access::move(const Storage::Lock *held) const {
  const bool writes = direction == Direction::Write;
  const bool may_sieve = writes ? may_fill_holes() : setting.hints.sieve_reads != Choice::Disable;
  if (may_sieve && pieces() > 2 && range_.size() / pieces() < sieving_distance && is_in_order())
    return move_through_sieve(held);
  const bool is_one_long_piece =
      is_in_order() && range_.size() == portion_.size && portion_.size >= sieving_distance;
  if (!writes || held != nullptr || is_one_long_piece)
    return move_piece_by_piece();
  write_into_holes(storage(), range_, [&] { move_piece_by_piece(); });
  return portion_.size;
}

std::size_t Access::move_through_sieve(const Storage::Lock *held) const {
  Sieve sieve;
  Scratch scratch;
  std::size_t moved = 0;
  while (moved < portion_.size) {
    const Offset begin = view().offset_at(portion_.position + moved);
    Range range = range_.within({begin, begin + static_cast<Offset>(buffer_size())});
    sieve.place(range);
    if (direction == Direction::Read)
      range.end = sieve.load(storage());
    const Portion part = portion_in(range);
    if (part.size == 0)
      break;
    if (direction == Direction::Read) {
      get_from(sieve, part, scratch);
    } else {
      put_into(sieve, part, scratch);
      sieve.store(storage(), true, held);
    }
    moved += part.size;
  }
  return moved;
}

std::size_t Access::move_piece_by_piece() const {
  Scratch scratch;
  const std::size_t step = memory_.is_contiguous() ? portion_.size : buffer_size();
  for (std::size_t moved = 0; moved < portion_.size; moved += step) {
    const Portion part{portion_.position + moved, std::min(step, portion_.size - moved)};
    if (direction == Direction::Write) {
      move_pieces(part, const_cast<std::byte *>(source(part, scratch).data()));
      continue;
    }
    std::byte *const bytes = destination(part, scratch).data();
    const std::size_t found = move_pieces(part, bytes);
    deliver({part.position, found}, bytes);
    if (found < part.size)
      return moved + found;
  }
  return portion_.size;
}

std::size_t Access::move_pieces(Portion part, std::byte *bytes) const {
  std::size_t moved = 0;
  bool at_end = false;
  Range pending;
  const auto flush = [&] {
    const std::span data(bytes + moved, at_end ? 0 : pending.size());
    std::size_t found = data.size();
    if (direction == Direction::Write)
      storage().write(pending.begin, data);
    else
      found = storage().read(pending.begin, data);
    moved += found;
    at_end |= found < data.size();
  };
  view().for_each_run(part.position, part.size, [&](const Run &run) {
    for (std::size_t piece = 0; piece < run.count && !at_end; ++piece) {
      if (const Offset offset = run.offset_of(piece); offset != pending.end) {
        flush();
        pending = {offset, offset};
      }
      pending.end += static_cast<Offset>(run.size);
    }
  });
  flush();
  return moved;
}

std::size_t Access::finish(std::size_t moved) const {
  if (!converts())
    return moved;
  const std::size_t item_size = memory_.bytes() / user_.count;
  const auto items = static_cast<MPI_Count>(moved / item_size);
  std::size_t rest = moved % item_size;
  if (direction == Direction::Read) {
    const Representation &representation = *view().representation;
    if (items != 0)
      representation.decode({converted_.get(), moved - rest}, user_.slice(0, items));
    // The file ends inside an item, whose other elements must keep their values.
    if (rest != 0) {
      Scratch item(item_size);
      representation.encode(user_.slice(items, 1), item);
      std::memcpy(item.data(), &converted_[moved - rest], rest);
      representation.decode(item, user_.slice(items, 1));
    }
  }
  rest = static_cast<std::size_t>(static_cast<__int128>(rest) * user_.type->size / item_size);
  return items * user_.type->size + rest;
}

} // namespace weft::io
