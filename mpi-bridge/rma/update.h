// What an accumulate does to the elements of its target. It takes no lock; see atomics.h.
#pragma once

#include "datatype/block_copy.h"
#include "datatype/reduction.h"
#include "rma/element.h"

namespace weft::rma {

class Update {
public:
  // Throws MPI_ERR_OP unless an accumulate may have the operator.
  WEFT_INLINE static void check_operator(MPI_Op op, bool fetches) {
    if (!is_predefined_reduction(op) && op != MPI_REPLACE && (op != MPI_NO_OP || !fetches))
      fail_operator(op);
  }

  // Takes a checked operator. Throws MPI_ERR_OP if it is not defined for the element.
  WEFT_INLINE Update(MPI_Op checked_op, const Datatype &its_element)
      : op(checked_op), element(its_element) {
    if (is_predefined_reduction(op) && !element.operators[op].defined) [[unlikely]]
      Reduction::fail_undefined(op, element);
  }

  bool adds_integers() const { return op == MPI_SUM && element.operators[MPI_BAND].defined; }

  // Both take a block as an ElementCursor gives it for this element; the other side is packed.
  WEFT_INLINE void read(const std::byte *block, std::byte *to, std::size_t size) const {
    if (element.one_block) [[likely]]
      copy_any(to, block, size);
    else
      read_across_gap(block, to);
  }
  WEFT_INLINE void combine(std::byte *block, const std::byte *operands, std::size_t size) const {
    if (element.one_block) [[likely]]
      combine_packed(block, operands, size);
    else
      combine_across_gap(block, operands, size);
  }

  const MPI_Op op;
  const Datatype &element;

private:
  WEFT_INLINE void combine_packed(std::byte *block, const std::byte *operands,
                                  std::size_t size) const {
    const auto item = static_cast<std::size_t>(element.size);
    if (op == MPI_REPLACE)
      copy_any(block, operands, size);
    else if (const Kernel kernel = element.operators[op].kernel; kernel != nullptr) [[likely]]
      kernel(block, operands, block, size == item ? 1 : size / item);
    else
      combine_without_kernel(block, operands, size / item);
  }
  void combine_without_kernel(std::byte *block, const std::byte *operands, std::size_t items) const;
  // The one kind of predefined type with a gap is a pair: a value, the gap, and an int.
  void read_across_gap(const std::byte *block, std::byte *to) const;
  void combine_across_gap(std::byte *block, const std::byte *operand, std::size_t size) const;
  [[noreturn]] WEFT_COLD static void fail_operator(MPI_Op op);
};

} // namespace weft::rma
