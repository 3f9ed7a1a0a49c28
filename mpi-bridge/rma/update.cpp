#include "rma/update.h"

#include "base/error.h"

namespace weft::rma {

void Update::combine_across_gap(std::byte *block, const std::byte *operand,
                                std::size_t size) const {
  alignas(std::max_align_t) std::array<std::byte, largest_element> packed{};
  read(block, packed.data(), size);
  combine_packed(packed.data(), operand, size);
  Buffer{block, 1, &element}.unpack(packed.data(), size);
}

void Update::fail_operator(MPI_Op op) {
  if (op == MPI_OP_NULL)
    fail(MPI_ERR_OP, "the operator is MPI_OP_NULL");
  if (op == MPI_NO_OP)
    fail(MPI_ERR_OP, "MPI_NO_OP is only for calls that fetch, such as MPI_Get_accumulate");
  fail(MPI_ERR_OP, "operator %#x is not a predefined one; an accumulate takes no other", op);
}

} // namespace weft::rma
