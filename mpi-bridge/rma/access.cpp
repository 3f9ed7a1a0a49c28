#include "rma/access.h"

#include "p2p/operation.h"
#include "p2p/wait.h"
#include "rma/atomics.h"
#include "shm/node.h"

namespace weft::rma {
namespace {

WEFT_INLINE Buffer shape_of(const TargetBuffer &remote) {
  return Buffer::without_address(remote.count, remote.type);
}

[[noreturn]] WEFT_COLD void fail_range(const Target &target, const TargetBuffer &remote,
                                       Reach reach) {
  if (remote.displacement < 0)
    fail(MPI_ERR_DISP, "displacement %ld is negative", remote.displacement);
  const long double start =
      static_cast<long double>(remote.displacement) * target.displacement_unit;
  fail(MPI_ERR_RMA_RANGE,
       "bytes %.0Lf..%.0Lf are outside the %ld bytes that rank %d has in the window (displacement "
       "%ld in units of %ld)",
       start + reach.begin, start + reach.end - 1, target.size, target.rank, remote.displacement,
       target.displacement_unit);
}

void check_attached(const Target &target, const Buffer &buffer) {
  for (BlockCursor blocks(buffer); !blocks.done();)
    if (const Block block = blocks.next(); !target.exposure->has_attached(block))
      fail_unattached({block, target.rank});
}

// Gives `buffer` its address at the target. This is the last check of an operation, since it counts
// as a use of the epoch.
WEFT_INLINE const Target &locate(Window &window, const TargetBuffer &remote, Buffer &buffer) {
  const Target &target = window.target(remote.rank);
  if (window.flavor == MPI_WIN_FLAVOR_DYNAMIC) [[unlikely]] {
    buffer.address = offset_address(nullptr, remote.displacement);
    if (target.is_mapped)
      check_attached(target, buffer);
  } else if (buffer.bytes() != 0) {
    const Reach reach = reach_of(*buffer.type, buffer.count);
    MPI_Aint offset = 0;
    if (__builtin_mul_overflow(remote.displacement, target.displacement_unit, &offset) ||
        offset < 0 || offset < -reach.begin || offset > target.size - reach.end) [[unlikely]]
      fail_range(target, remote, reach);
    buffer.address = offset_address(target.base, offset);
  }
  window.epochs.note_access(remote.rank);
  return target;
}

WEFT_INLINE void check_fit(std::size_t size, const char *from, const Buffer &room, const char *to) {
  if (size > room.bytes()) [[unlikely]]
    fail(MPI_ERR_TRUNCATE, "the %s's %zu bytes do not fit the %s's %zu", from, size, to,
         room.bytes());
}

WEFT_INLINE void copy(const Buffer &to, const Buffer &from) {
  if (to.is_contiguous() && from.is_contiguous()) [[likely]]
    copy_any(to.data(), from.data(), from.bytes());
  else
    copy_buffer(to, from);
}

// Where cross-memory attach finds the data of `there`, or null if it is not the way to move them.
// Less is faster in an active message than in a system call.
std::byte *cross_memory_address(const Target &target, const Buffer &there, const Buffer &here,
                                std::size_t size) {
  if (target.base_there == nullptr || size <= eager_limit || !there.is_contiguous() ||
      !here.is_contiguous())
    return nullptr;
  return offset_address(target.base_there, reinterpret_cast<std::intptr_t>(there.data()));
}

// These three stand out of line, to keep the cursor off the stack of the common case.
[[gnu::noinline]] LocalCompletion put_remotely(Window &window, const Target &target,
                                               const Buffer &to, const Buffer &source) {
  const std::size_t size = source.bytes();
  if (std::byte *there = cross_memory_address(target, to, source, size);
      there != nullptr && shm::write_to(target.process, there, source.data(), size))
    return {};
  OperationQueue &queue = window.queue_to(target);
  if (size <= eager_limit && source.is_contiguous() && to.is_contiguous()) {
    queue.put_small(target, {to.data(), size}, source.data());
    return {};
  }
  ElementCursor blocks(to, size);
  return {&queue, queue.put(target, blocks, StagingBuffer::source(source))};
}

[[gnu::noinline]] LocalCompletion get_remotely(Window &window, const Target &target,
                                               const Buffer &from, const Buffer &result) {
  if (const std::byte *there = cross_memory_address(target, from, result, from.bytes());
      there != nullptr && shm::read_from(target.process, result.data(), there, from.bytes()))
    return {};
  OperationQueue &queue = window.queue_to(target);
  ElementCursor blocks(from, from.bytes());
  return {&queue, queue.get(target, blocks, StagingBuffer::result(result, from.bytes()))};
}

[[gnu::noinline]] LocalCompletion update_blocks(Window &window, const Target &target,
                                                const Buffer &at, const Update &update,
                                                const Buffer &operand, const Buffer *result) {
  const std::size_t size = result != nullptr ? at.bytes() : operand.bytes();
  const StagingBuffer packed = StagingBuffer::source(operand);
  const StagingBuffer results =
      result != nullptr ? StagingBuffer::result(*result, size) : StagingBuffer();
  ElementCursor blocks(at, size, &update.element);
  if (!target.is_mapped) {
    OperationQueue &queue = window.queue_for_accumulates(target);
    return {&queue, queue.accumulate(target, blocks, update, packed, operand.bytes(), results)};
  }
  {
    std::span<const std::byte> operands(packed.data, operand.bytes());
    AtomicSection section(window.table(), target);
    for (std::byte *before = results.data; !blocks.done();)
      section.apply(update, blocks.next(), operands, before);
  }
  results.deliver();
  return {};
}

WEFT_INLINE LocalCompletion update_target(Window &window, const Target &target, const Buffer &at,
                                          const Update &update, const Buffer &operand,
                                          const Buffer *result) {
  if (!target.is_mapped || !update.element.dense || !at.is_contiguous() ||
      !operand.is_contiguous() || (result != nullptr && !result->is_contiguous()))
    return update_blocks(window, target, at, update, operand, result);
  std::span<const std::byte> operands(operand.data(), operand.bytes());
  std::byte *before = result != nullptr ? result->data() : nullptr;
  const Block block{at.data(), result != nullptr ? at.bytes() : operands.size()};
  if (block.size != static_cast<std::size_t>(update.element.size) ||
      !try_update_word(*window.self().shared, target, update, block.address,
                       operands.empty() ? nullptr : operands.data(), before))
    AtomicSection(window.table(), target).apply(update, block, operands, before);
  return {};
}

WEFT_INLINE const Datatype &check_predefined(const Datatype &type) {
  if (!type.predefined) [[unlikely]]
    fail(MPI_ERR_TYPE, "the datatype is a derived one, but must be predefined");
  return type; // NOLINT(bugprone-return-const-ref-from-parameter): datatypes are never destroyed
}

class RemoteAccess : public Operation {
public:
  explicit RemoteAccess(LocalCompletion completion)
      : queue_(completion.sequence != 0 ? completion.queue->shared_from_this() : nullptr),
        sequence_(completion.sequence) {}

  bool advance() override { return queue_ == nullptr || queue_->is_done(sequence_); }
  std::string describe() const override { return call_; }
  bool may_be_abandoned() const override { return true; }

private:
  std::shared_ptr<OperationQueue> queue_; // the request may outlive its window
  SequenceNumber sequence_;
  const char *call_ = current_call;
};

} // namespace

LocalCompletion put(Window &window, const Buffer &source, const TargetBuffer &remote) {
  Buffer to = shape_of(remote);
  if (remote.rank == MPI_PROC_NULL)
    return {};
  check_fit(source.bytes(), "origin", to, "target");
  const Target &target = locate(window, remote, to);
  if (source.bytes() == 0)
    return {};
  if (!target.is_mapped)
    return put_remotely(window, target, to, source);
  if (to.is_contiguous())
    source.pack_for_peer(to.data(), 0, source.bytes(), &target);
  else
    copy_buffer(to, source);
  return {};
}

LocalCompletion get(Window &window, const Buffer &result, const TargetBuffer &remote) {
  Buffer from = shape_of(remote);
  if (remote.rank == MPI_PROC_NULL)
    return {};
  check_fit(from.bytes(), "target", result, "origin");
  const Target &target = locate(window, remote, from);
  if (from.bytes() == 0)
    return {};
  if (!target.is_mapped)
    return get_remotely(window, target, from, result);
  copy(result, from);
  return {};
}

LocalCompletion accumulate(Window &window, const Buffer &operand, const Buffer *result,
                           const TargetBuffer &remote, MPI_Op op) {
  Buffer at = shape_of(remote);
  Update::check_operator(op, result != nullptr);
  if (remote.rank == MPI_PROC_NULL)
    return {};
  const std::size_t updated = operand.bytes();
  check_fit(updated, "origin", at, "target");
  if (result != nullptr)
    check_fit(at.bytes(), "target", *result, "result");
  if ((result != nullptr ? at.bytes() : updated) == 0) {
    locate(window, remote, at);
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
  return update_target(window, locate(window, remote, at), at, update, operand, result);
}

void fetch_and_op(Window &window, const void *operand, void *result, const TargetBuffer &remote,
                  MPI_Op op) {
  Buffer at = shape_of(remote);
  const Datatype &type = check_predefined(*at.type);
  Update::check_operator(op, true);
  if (remote.rank == MPI_PROC_NULL)
    return;
  const Buffer results = Buffer::checked(result, 1, remote.type);
  operand = op != MPI_NO_OP ? Buffer::checked(operand, 1, remote.type).address : nullptr;
  const Update update(op, element_of(type));
  const Target &target = locate(window, remote, at);
  if (target.is_mapped &&
      try_update_word(*window.self().shared, target, update, at.data(), operand, result))
    return;
  alignas(std::max_align_t) std::array<std::byte, largest_element> copy;
  copy_bytes(copy.data(), operand, operand != nullptr ? type.true_extent : 0);
  update_target(window, target, at, update, {copy.data(), operand != nullptr ? 1 : 0, &type},
                &results);
}

void compare_and_swap(Window &window, const void *desired, const void *expected, void *result,
                      const TargetBuffer &remote) {
  Buffer at = shape_of(remote);
  check_comparable(check_predefined(*at.type));
  if (remote.rank == MPI_PROC_NULL)
    return;
  const std::size_t size = at.bytes();
  std::array<std::byte, 2 * largest_element> operands;
  Buffer::checked(desired, 1, remote.type).pack(operands.data());
  Buffer::checked(expected, 1, remote.type).pack(operands.data() + size);
  std::byte *before = Buffer::checked(result, 1, remote.type).data();
  const Target &target = locate(window, remote, at);
  const Block block{at.data(), size};
  if (target.is_mapped)
    compare_and_swap_atomically(window.table(), *window.self().shared, target, block,
                                operands.data(), before);
  else
    window.queue_for_accumulates(target).compare_and_swap(target, block, operands.data(), before);
}

MPI_Request make_request(Window &window, LocalCompletion completion) {
  Endpoint &endpoint =
      completion.sequence != 0 ? completion.queue->owner : window.owner.own_endpoint();
  return submit(endpoint, std::make_unique<RemoteAccess>(completion), window.handle);
}

} // namespace weft::rma
