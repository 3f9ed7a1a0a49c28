#include "rma/access.h"

#include "p2p/operation.h"
#include "p2p/wait.h"

namespace weft::rma {
namespace {

// A checked Place.
struct Destination {
  const Target &target;
  Buffer buffer;
};

WEFT_INLINE Buffer shape_of(const Place &place) {
  // Any address will do, as long as it is not null.
  return Buffer::checked(&place, place.count, place.type);
}

[[noreturn]] WEFT_COLD void fail_range(const Target &target, const Place &place, Reach reach) {
  if (place.displacement < 0)
    fail(MPI_ERR_DISP, "displacement %ld is negative", place.displacement);
  const long double start = static_cast<long double>(place.displacement) * target.displacement_unit;
  fail(MPI_ERR_RMA_RANGE,
       "bytes %.0Lf..%.0Lf are outside the %ld bytes that rank %d has in the window (displacement "
       "%ld in units of %ld)",
       start + reach.begin, start + reach.end - 1, target.size, target.rank, place.displacement,
       target.displacement_unit);
}

void check_attached(const Target &target, const Buffer &buffer) {
  for (BlockCursor blocks(buffer, buffer.bytes()); !blocks.done();)
    if (const Block block = blocks.next(); !target.exposure->has_attached(block))
      fail_miss({block, target.rank});
}

// The last check of an operation, since it counts as a use of the epoch.
WEFT_INLINE Destination locate(Window &window, const Place &place, Buffer buffer) {
  const Target &target = window.target(place.rank);
  if (window.flavor == MPI_WIN_FLAVOR_DYNAMIC) [[unlikely]] {
    buffer.address = offset_address(nullptr, place.displacement);
    if (target.is_mapped())
      check_attached(target, buffer);
  } else if (buffer.bytes() != 0) {
    const Reach reach = reach_of(*buffer.type, buffer.count);
    MPI_Aint offset = 0;
    if (__builtin_mul_overflow(place.displacement, target.displacement_unit, &offset) ||
        offset < 0 || offset < -reach.begin || offset > target.size - reach.end) [[unlikely]]
      fail_range(target, place, reach);
    buffer.address = offset_address(target.base, offset);
  }
  window.epochs.note_access(place.rank);
  return {target, buffer};
}

WEFT_INLINE void check_fit(std::size_t size, const char *from, const Buffer &room, const char *to) {
  if (size > room.bytes()) [[unlikely]]
    fail(MPI_ERR_TRUNCATE, "the %s's %zu bytes do not fit the %s's %zu", from, size, to,
         room.bytes());
}

WEFT_INLINE void copy(const Buffer &to, const Buffer &from) {
  if (to.is_contiguous() && from.is_contiguous()) [[likely]]
    copy_bytes(to.data(), from.data(), from.bytes());
  else
    copy_buffer(to, from);
}

// Out of line, to keep the cursor off the stack of the common case.
[[gnu::noinline]] Remainder put_remotely(Window &window, const Buffer &source,
                                         const Destination &to) {
  Link &link = window.link_to(to.target);
  const std::size_t size = source.bytes();
  if (size <= eager_limit && source.is_contiguous() && to.buffer.is_contiguous()) {
    link.put_small(to.target, {to.buffer.data(), size}, source.data());
    return {};
  }
  BlockCursor blocks(to.buffer, size);
  return {&link, link.put(to.target, blocks, Packed::source(source))};
}

[[gnu::noinline]] Remainder get_remotely(Window &window, const Buffer &result,
                                         const Destination &from) {
  Link &link = window.link_to(from.target);
  BlockCursor blocks(from.buffer, from.buffer.bytes());
  return {&link, link.get(from.target, blocks, Packed::result(result, from.buffer.bytes()))};
}

WEFT_INLINE Buffer single_item(const Place &place) {
  const Buffer shape = shape_of(place);
  if (!shape.type->predefined) [[unlikely]]
    fail(MPI_ERR_TYPE, "the datatype is a derived one, but must be predefined");
  return shape;
}

class RemoteAccess : public Operation {
public:
  explicit RemoteAccess(Remainder remainder)
      : link_(remainder.ticket != 0 ? remainder.link->shared_from_this() : nullptr),
        ticket_(remainder.ticket) {}

  bool advance() override { return link_ == nullptr || link_->is_done(ticket_); }
  std::string describe() const override { return call_; }
  bool may_be_abandoned() const override { return true; }

private:
  std::shared_ptr<Link> link_; // the request may outlive its window
  Ticket ticket_;
  const char *call_ = current_call;
};

} // namespace

Remainder put(Window &window, const Buffer &source, const Place &place) {
  const Buffer shape = shape_of(place);
  if (place.rank == MPI_PROC_NULL)
    return {};
  check_fit(source.bytes(), "origin", shape, "target");
  const Destination to = locate(window, place, shape);
  if (source.bytes() == 0)
    return {};
  if (!to.target.is_mapped())
    return put_remotely(window, source, to);
  copy(to.buffer, source);
  return {};
}

Remainder get(Window &window, const Buffer &result, const Place &place) {
  const Buffer shape = shape_of(place);
  if (place.rank == MPI_PROC_NULL)
    return {};
  check_fit(shape.bytes(), "target", result, "origin");
  const Destination from = locate(window, place, shape);
  if (shape.bytes() == 0)
    return {};
  if (!from.target.is_mapped())
    return get_remotely(window, result, from);
  copy(result, from.buffer);
  return {};
}

Remainder accumulate(Window &window, const Buffer &operand, const Buffer *result,
                     const Place &place, MPI_Op op) {
  const Buffer shape = shape_of(place);
  Update::check_operator(op, result != nullptr);
  if (place.rank == MPI_PROC_NULL)
    return {};
  const std::size_t updated = operand.bytes();
  check_fit(updated, "origin", shape, "target");
  if (result != nullptr)
    check_fit(shape.bytes(), "target", *result, "result");
  const std::size_t touched = result != nullptr ? shape.bytes() : updated;
  if (touched == 0) {
    locate(window, place, shape);
    return {};
  }
  const Update update(op, element_of(*shape.type));
  if (updated != 0 && operand.type != shape.type)
    check_same_element(update.element, *operand.type, "origin");
  if (result != nullptr && result->type != shape.type)
    check_same_element(update.element, *result->type, "result");
  if (updated % update.element.size != 0)
    fail(MPI_ERR_COUNT, "the origin's %zu bytes end inside an element of the target", updated);
  const Destination at = locate(window, place, shape);

  const Packed operands = Packed::source(operand);
  const Packed results = result != nullptr ? Packed::result(*result, touched) : Packed();
  BlockCursor blocks(at.buffer, touched, &update.element);
  if (!at.target.is_mapped()) {
    Link &link = window.link_to(at.target);
    return {&link, link.accumulate(at.target, blocks, update, {operands.data, updated}, results)};
  }
  {
    AtomicSection section(*at.target.granule_locks);
    std::span<const std::byte> next_operands(operands.data, updated);
    for (std::byte *next_result = results.data; !blocks.done();)
      section.apply(update, blocks.next(), next_operands, next_result);
  }
  results.deliver();
  return {};
}

void fetch_and_op(Window &window, const void *operand, void *result, const Place &place,
                  MPI_Op op) {
  const Buffer shape = single_item(place);
  const Datatype &type = *shape.type;
  Update::check_operator(op, true);
  if (place.rank == MPI_PROC_NULL)
    return;
  const Buffer results = Buffer::checked(result, 1, place.type);
  alignas(std::max_align_t) std::array<std::byte, largest_element> copy;
  const Buffer operands{copy.data(), op != MPI_NO_OP ? 1 : 0, &type};
  if (op != MPI_NO_OP)
    copy_bytes(copy.data(), Buffer::checked(operand, 1, place.type).address, type.true_extent);
  if (window.target(place.rank).is_mapped() && type.one_block && type.size != 0) [[likely]] {
    const Update update(op, element_of(type));
    const Destination at = locate(window, place, shape);
    std::span<const std::byte> next_operands(copy.data(), operands.bytes());
    std::byte *next_result = results.data();
    AtomicSection(*at.target.granule_locks)
        .apply(update, {at.buffer.data(), shape.bytes()}, next_operands, next_result);
  } else {
    accumulate(window, operands, &results, place, op);
  }
}

void compare_and_swap(Window &window, const void *desired, const void *expected, void *result,
                      const Place &place) {
  const Buffer shape = single_item(place);
  check_comparable(*shape.type);
  if (place.rank == MPI_PROC_NULL)
    return;
  const std::size_t size = shape.bytes();
  std::array<std::byte, 2 * largest_element> operands;
  Buffer::checked(desired, 1, place.type).pack(operands.data());
  Buffer::checked(expected, 1, place.type).pack(operands.data() + size);
  std::byte *before = Buffer::checked(result, 1, place.type).data();
  const Destination at = locate(window, place, shape);
  const Block block{at.buffer.data(), size};
  if (at.target.is_mapped())
    AtomicSection(*at.target.granule_locks).compare_and_swap(block, operands.data(), before);
  else
    window.link_to(at.target).compare_and_swap(at.target, block, operands.data(), before);
}

MPI_Request make_request(Window &window, Remainder remainder) {
  return submit(window.owner, std::make_unique<RemoteAccess>(remainder), window.handle);
}

} // namespace weft::rma
