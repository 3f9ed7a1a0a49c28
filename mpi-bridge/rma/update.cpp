#include "rma/update.h"

#include "base/error.h"

namespace weft::rma {

void Update::combine_without_kernel(std::byte *block, const std::byte *operands,
                                    std::size_t items) const {
  Reduction(op, element).combine(block, operands, block, items);
}

void Update::read_across_gap(const std::byte *block, std::byte *to) const {
  const std::size_t value_size = element.size - sizeof(int);
  std::memcpy(to, block, value_size);
  std::memcpy(to + value_size, block + element.true_extent - sizeof(int), sizeof(int));
}

void Update::combine_across_gap(std::byte *block, const std::byte *operand,
                                std::size_t size) const {
  alignas(std::max_align_t) std::array<std::byte, largest_element> packed{};
  read_across_gap(block, packed.data());
  combine_packed(packed.data(), operand, size);
  const std::size_t value_size = size - sizeof(int);
  std::memcpy(block, packed.data(), value_size);
  std::memcpy(block + element.true_extent - sizeof(int), &packed[value_size], sizeof(int));
}

void Update::fail_operator(MPI_Op op) {
  if (op == MPI_OP_NULL)
    fail(MPI_ERR_OP, "the operator is MPI_OP_NULL");
  if (op == MPI_NO_OP)
    fail(MPI_ERR_OP, "MPI_NO_OP is only for calls that fetch, such as MPI_Get_accumulate");
  fail(MPI_ERR_OP, "operator %#x is not a predefined one; an accumulate takes no other", op);
}

} // namespace weft::rma
