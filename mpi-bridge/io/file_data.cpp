// A file's reads and writes, in each of their forms.

#include "io/file.h"

namespace weft::io {

std::unique_ptr<Access> File::prepare(const Order &order) {
  const Buffer buffer = Buffer::checked(order.address, order.count, order.type);
  if (order.direction == Direction::Write)
    require_writable();
  else if (has_mode(MPI_MODE_WRONLY))
    fail(MPI_ERR_ACCESS, "'%s' was opened with MPI_MODE_WRONLY", name.c_str());
  if (order.start.kind == Pointer::Explicit || order.start.kind == Pointer::Individual)
    require_random_access();
  auto access = std::make_unique<Access>(setting(), order.direction, buffer);
  if (order.start.kind == Pointer::Explicit) {
    access->start_at(order.start.offset);
  } else if (order.start.kind == Pointer::Individual) {
    const ObjectSection section(owner.lock);
    access->start_at(position_);
    position_ += access->etypes();
  } else if (order.start.kind == Pointer::Shared && access->etypes() != 0) {
    access->start_at(coordinator_->advance_pointer(access->etypes()));
  }
  return access;
}

void File::place_in_rank_order(Agreement &agreement, Access *access) {
  agreement.meet();
  const auto end = static_cast<Offset>(sum_up_to_own_rank(*comm, access->etypes()));
  const int last = comm->size - 1;
  Offset start = comm->rank == last ? coordinator_->advance_pointer(end) : 0;
  coll::broadcast_bytes(*comm, &start, sizeof start, last);
  agreement.attempt([&] { access->start_at(start + end - access->etypes()); });
}

std::size_t File::finish(const Order &order, const Access &access, std::size_t moved) {
  // The pointer has passed all that was asked for, but the file may have ended before.
  if (order.start.kind == Pointer::Individual && moved < access.asked_size()) {
    const ObjectSection section(owner.lock);
    position_ -= static_cast<Offset>((access.asked_size() - moved) / access.view().etype_size);
  }
  return access.finish(moved);
}

std::size_t File::move(const Order &order) {
  // ROMIO looks no further either, so this is no error in any mode.
  if (Buffer::checked(order.address, order.count, order.type).bytes() == 0 &&
      order.start.offset >= 0)
    return 0;
  const std::unique_ptr<Access> access = prepare(order);
  return finish(order, *access, access->perform());
}

std::size_t File::move_together(const Order &order) {
  const bool is_ordered = order.start.kind == Pointer::Ordered;
  // ROMIO then sends no message, and programs rely on that by making unequal numbers of calls.
  if (!is_ordered && merging_in(setting().hints, order.direction) == Choice::Disable)
    return move(order);
  Agreement agreement(*comm);
  std::unique_ptr<Access> access;
  agreement.attempt([&] { access = prepare(order); });
  if (is_ordered)
    place_in_rank_order(agreement, access.get());
  const std::size_t moved = perform_together(*comm, agreement, access.get(),
                                             is_one_file_ ? process_span_.get() : nullptr);
  return finish(order, *access, moved);
}

MPI_Request File::start_moving(const Order &order) {
  return background_.start(prepare(order), number);
}

void File::begin_split(const Order &order) {
  if (split_moved_)
    fail(MPI_ERR_IO, "a split collective on '%s' has begun, and must end before the next begins",
         name.c_str());
  split_moved_ = move_together(order);
}

std::size_t File::end_split() {
  const std::optional<std::size_t> moved = std::exchange(split_moved_, std::nullopt);
  if (!moved)
    fail(MPI_ERR_IO, "no split collective has begun on '%s'", name.c_str());
  return *moved;
}

} // namespace weft::io
