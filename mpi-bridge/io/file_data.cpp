// A file's reads and writes, in each of their forms.

#include "io/collective.h"
#include "io/file.h"

#include <numeric>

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
    access->start_at(shared_pointer_->fetch_add(access->etypes()));
  }
  return access;
}

void File::place_in_rank_order(Agreement &agreement, Access *access) {
  const Table<Offset> etypes = agreement.meet(access != nullptr ? access->etypes() : 0);
  Offset start = 0;
  if (comm->rank == 0)
    start = shared_pointer_->fetch_add(std::reduce(etypes->begin(), etypes->end()));
  coll::broadcast_bytes(*comm, &start, sizeof start, 0);
  agreement.attempt(
      [&] { access->start_at(std::reduce(etypes->begin(), etypes->begin() + comm->rank, start)); });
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
  const std::unique_ptr<Access> access = prepare(order);
  return finish(order, *access, access->perform());
}

std::size_t File::move_together(const Order &order) {
  Agreement agreement(*comm);
  std::unique_ptr<Access> access;
  agreement.attempt([&] { access = prepare(order); });
  if (order.start.kind == Pointer::Ordered)
    place_in_rank_order(agreement, access.get());
  const std::size_t moved = perform_together(*comm, agreement, access.get());
  return finish(order, *access, moved);
}

MPI_Request File::start_moving(const Order &order) {
  return start_in_background(owner, prepare(order), pending_, number);
}

void File::begin_split(const Order &order) {
  if (split_)
    fail(MPI_ERR_IO, "a split collective on '%s' has begun, and must end before the next begins",
         name.c_str());
  split_ = {order.direction, order.start.kind, move_together(order)};
}

std::size_t File::end_split(Direction direction, Pointer::Kind start) {
  if (!split_ || split_->direction != direction || split_->start != start)
    fail(MPI_ERR_IO, "no split collective of this kind has begun on '%s'", name.c_str());
  const std::size_t moved = split_->moved;
  split_.reset();
  return moved;
}

} // namespace weft::io
