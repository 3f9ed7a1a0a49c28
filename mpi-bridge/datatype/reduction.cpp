#include "datatype/reduction.h"

#include "base/error.h"

#include <algorithm>
#include <climits>

namespace weft {
namespace {

// Keeps the temporary copies in the cache.
constexpr MPI_Count piece_size = 32 * 1024;

// Room for items as their datatype lays them out.
class Unpacked {
public:
  Unpacked(const Datatype &type, MPI_Count items) : type_(type) {
    // A user's function may assign whole structs, with their padding on either side.
    const MPI_Count stride = std::abs(type.extent);
    const MPI_Count margin = std::min<MPI_Count>(stride, piece_size) + cache_line;
    const MPI_Count reach = (items - 1) * stride;
    memory_ = allocate_bytes(reach + type.true_extent + 2 * margin);
    const MPI_Count lowest = type.true_lower_bound - (type.extent < 0 ? reach : 0);
    const MPI_Count aligned_origin = (margin - lowest) & -MPI_Count{alignof(std::max_align_t)};
    origin_ = offset_address(memory_.get(), aligned_origin);
  }

  Buffer holding(const std::byte *packed, MPI_Count items) const {
    const Buffer buffer{origin_, items, &type_};
    buffer.unpack(packed, buffer.bytes());
    return buffer;
  }

private:
  const Datatype &type_;
  Bytes memory_;
  void *origin_;
};

} // namespace

Reduction::Reduction(MPI_Op op, const Datatype &type) : type_(&type), op_(op) {
  if (is_predefined_reduction(op)) [[likely]] {
    const Arithmetic arithmetic = type.operators[op];
    if (!arithmetic.defined)
      fail_undefined(op, type);
    kernel_ = arithmetic.kernel;
    return;
  }
  if (op == MPI_OP_NULL)
    fail(MPI_ERR_OP, "the operator is MPI_OP_NULL");
  if (op == MPI_REPLACE || op == MPI_NO_OP)
    fail(MPI_ERR_OP, "MPI_REPLACE and MPI_NO_OP serve one-sided calls only");
  if (op == MPIX_EQUAL)
    fail(MPI_ERR_OP, "MPIX_EQUAL serves MPI_Reduce and MPI_Allreduce on an intracommunicator only");
  user_ = host::find_operator(op);
  if (user_ == nullptr)
    fail(MPI_ERR_OP, "%#x is not an operator, or has been freed", op);
  pin_ = HandlePin(type);
}

void Reduction::fail_undefined(MPI_Op op, const Datatype &type) {
  fail(MPI_ERR_OP, "%s is not defined for %s", operator_name(op),
       type.predefined ? type.name().c_str() : "derived datatypes; use MPI_Op_create");
}

void Reduction::apply(const void *left, void *right, MPI_Count items) const {
  if (user_ != nullptr)
    user_->apply(left, right, items, type_->handle);
  else
    host::reduce_local(left, right, items, type_->handle, op_);
}

void Reduction::combine_in_pieces(std::byte *out, const std::byte *left, const std::byte *right,
                                  std::size_t items) const {
  const auto total = static_cast<MPI_Count>(items);
  if (total * type_->size == 0)
    return;
  const MPI_Count stride = std::max(type_->size, std::abs(type_->extent));
  // As in MPICH, a user's function gets all items at once, as far as an int counts them.
  const MPI_Count piece =
      std::clamp<MPI_Count>(user_ != nullptr ? INT_MAX : piece_size / stride, 1, total);
  const auto each_piece = [&](auto combine_piece) {
    for (MPI_Count first = 0; first < total; first += piece)
      combine_piece(first * type_->size, std::min(piece, total - first));
  };

  if (type_->dense && type_->true_lower_bound == 0) {
    // The function overwrites its right operand.
    const Bytes spare = out == left ? allocate_bytes(piece * type_->size) : nullptr;
    each_piece([&](MPI_Count at, MPI_Count count) {
      std::byte *const result = spare != nullptr ? spare.get() : out + at;
      if (result != right + at)
        std::memcpy(result, right + at, count * type_->size);
      apply(left + at, result, count);
      if (result != out + at)
        std::memcpy(out + at, result, count * type_->size);
    });
    return;
  }
  const Unpacked left_room(*type_, piece);
  const Unpacked right_room(*type_, piece);
  each_piece([&](MPI_Count at, MPI_Count count) {
    const Buffer result = right_room.holding(right + at, count);
    apply(left_room.holding(left + at, count).address, result.address, count);
    result.pack(out + at);
  });
}

} // namespace weft
