#include "rma/access.h"

#include "p2p/operation.h"
#include "p2p/wait.h"

namespace weft::rma {
namespace {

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
  for (ElementCursor blocks(buffer, buffer.bytes()); !blocks.done();)
    if (const Block block = blocks.next(); !target.exposure->has_attached(block))
      fail_miss({block, target.rank});
}

// Gives `buffer` its address at the target. This is the last check of an operation, since it counts
// as a use of the epoch.
WEFT_INLINE const Target &locate(Window &window, const Place &place, Buffer &buffer) {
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
  return target;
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

// These three stand out of line, to keep the cursor off the stack of the common case.
[[gnu::noinline]] Remainder put_remotely(Window &window, const Target &target, const Buffer &to,
                                         const Buffer &source) {
  Link &link = window.link_to(target);
  const std::size_t size = source.bytes();
  if (size <= eager_limit && source.is_contiguous() && to.is_contiguous()) {
    link.put_small(target, {to.data(), size}, source.data());
    return {};
  }
  ElementCursor blocks(to, size);
  return {&link, link.put(target, blocks, Packed::source(source))};
}

[[gnu::noinline]] Remainder get_remotely(Window &window, const Target &target, const Buffer &from,
                                         const Buffer &result) {
  Link &link = window.link_to(target);
  ElementCursor blocks(from, from.bytes());
  return {&link, link.get(target, blocks, Packed::result(result, from.bytes()))};
}

[[gnu::noinline]] Remainder update_blocks(Window &window, const Target &target, const Buffer &at,
                                          const Update &update, const Buffer &operand,
                                          const Buffer *result) {
  const std::size_t size = result != nullptr ? at.bytes() : operand.bytes();
  const Packed packed = Packed::source(operand);
  const Packed results = result != nullptr ? Packed::result(*result, size) : Packed();
  std::span<const std::byte> operands(packed.data, operand.bytes());
  ElementCursor blocks(at, size, &update.element);
  if (!target.is_mapped()) {
    Link &link = window.link_to(target);
    return {&link, link.accumulate(target, blocks, update, operands, results)};
  }
  {
    AtomicSection section(*target.granule_locks);
    for (std::byte *before = results.data; !blocks.done();)
      section.apply(update, blocks.next(), operands, before);
  }
  results.deliver();
  return {};
}

WEFT_INLINE Remainder update_target(Window &window, const Target &target, const Buffer &at,
                                    const Update &update, const Buffer &operand,
                                    const Buffer *result) {
  if (!target.is_mapped() || !update.element.dense || !at.is_contiguous() ||
      !operand.is_contiguous() || (result != nullptr && !result->is_contiguous()))
    return update_blocks(window, target, at, update, operand, result);
  std::span<const std::byte> operands(operand.data(), operand.bytes());
  std::byte *before = result != nullptr ? result->data() : nullptr;
  AtomicSection(*target.granule_locks)
      .apply(update, {at.data(), result != nullptr ? at.bytes() : operands.size()}, operands,
             before);
  return {};
}

WEFT_INLINE const Datatype &check_predefined(const Datatype &type) {
  if (!type.predefined) [[unlikely]]
    fail(MPI_ERR_TYPE, "the datatype is a derived one, but must be predefined");
  return type; // NOLINT(bugprone-return-const-ref-from-parameter): datatypes are never destroyed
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
  Buffer to = shape_of(place);
  if (place.rank == MPI_PROC_NULL)
    return {};
  check_fit(source.bytes(), "origin", to, "target");
  const Target &target = locate(window, place, to);
  if (source.bytes() == 0)
    return {};
  if (!target.is_mapped())
    return put_remotely(window, target, to, source);
  copy(to, source);
  return {};
}

Remainder get(Window &window, const Buffer &result, const Place &place) {
  Buffer from = shape_of(place);
  if (place.rank == MPI_PROC_NULL)
    return {};
  check_fit(from.bytes(), "target", result, "origin");
  const Target &target = locate(window, place, from);
  if (from.bytes() == 0)
    return {};
  if (!target.is_mapped())
    return get_remotely(window, target, from, result);
  copy(result, from);
  return {};
}

Remainder accumulate(Window &window, const Buffer &operand, const Buffer *result,
                     const Place &place, MPI_Op op) {
  Buffer at = shape_of(place);
  Update::check_operator(op, result != nullptr);
  if (place.rank == MPI_PROC_NULL)
    return {};
  const std::size_t updated = operand.bytes();
  check_fit(updated, "origin", at, "target");
  if (result != nullptr)
    check_fit(at.bytes(), "target", *result, "result");
  if ((result != nullptr ? at.bytes() : updated) == 0) {
    locate(window, place, at);
    return {};
  }
  const Update update(op, element_of(*at.type));
  if (updated != 0 && operand.type != at.type) {
    check_same_element(update.element, *operand.type, "origin");
    if (updated % update.element.size != 0)
      fail(MPI_ERR_COUNT, "the origin's %zu bytes end inside an element of the target", updated);
  }
  if (result != nullptr && result->type != at.type)
    check_same_element(update.element, *result->type, "result");
  return update_target(window, locate(window, place, at), at, update, operand, result);
}

void fetch_and_op(Window &window, const void *operand, void *result, const Place &place,
                  MPI_Op op) {
  Buffer at = shape_of(place);
  const Datatype &type = check_predefined(*at.type);
  Update::check_operator(op, true);
  if (place.rank == MPI_PROC_NULL)
    return;
  const Buffer results = Buffer::checked(result, 1, place.type);
  alignas(std::max_align_t) std::array<std::byte, largest_element> copy;
  const Buffer operands{copy.data(), op != MPI_NO_OP ? 1 : 0, &type};
  if (op != MPI_NO_OP)
    copy_bytes(copy.data(), Buffer::checked(operand, 1, place.type).address, type.true_extent);
  const Update update(op, element_of(type));
  update_target(window, locate(window, place, at), at, update, operands, &results);
}

void compare_and_swap(Window &window, const void *desired, const void *expected, void *result,
                      const Place &place) {
  Buffer at = shape_of(place);
  check_comparable(check_predefined(*at.type));
  if (place.rank == MPI_PROC_NULL)
    return;
  const std::size_t size = at.bytes();
  std::array<std::byte, 2 * largest_element> operands;
  Buffer::checked(desired, 1, place.type).pack(operands.data());
  Buffer::checked(expected, 1, place.type).pack(operands.data() + size);
  std::byte *before = Buffer::checked(result, 1, place.type).data();
  const Target &target = locate(window, place, at);
  const Block block{at.data(), size};
  if (target.is_mapped())
    AtomicSection(*target.granule_locks).compare_and_swap(block, operands.data(), before);
  else
    window.link_to(target).compare_and_swap(target, block, operands.data(), before);
}

MPI_Request make_request(Window &window, Remainder remainder) {
  return submit(window.owner, std::make_unique<RemoteAccess>(remainder), window.handle);
}

} // namespace weft::rma
