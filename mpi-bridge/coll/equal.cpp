#include "coll/equal.h"

#include "coll/collective.h"

namespace weft::coll {

// Each rank gives its bytes and their complement. A bit that differs is set in both results.
void reduce_equal(Comm &comm, const void *input, const Side &output, std::optional<int> root) {
  const bool gets_result = root.value_or(comm.rank) == comm.rank;
  if (gets_result && output.address == nullptr)
    fail(MPI_ERR_BUFFER, "the receive buffer is a null pointer, but MPIX_EQUAL writes an int");
  const Buffer items = Buffer::checked(
      input == MPI_IN_PLACE && gets_result ? output.address : input, output.count, output.type);
  const std::size_t size = items.bytes();
  std::vector<std::byte> bits(2 * size);
  items.pack(bits.data());
  for (std::size_t index = 0; index < size; ++index)
    bits[size + index] = ~bits[index];

  const Side both = equal(bits.data(), std::ssize(bits), MPI_BYTE);
  const void *const own = gets_result ? MPI_IN_PLACE : bits.data();
  perform(comm, root ? reduce_call(comm, own, both, MPI_BOR, *root)
                     : allreduce_call(comm, Kind::Allreduce, own, both, MPI_BOR));
  if (!gets_result)
    return;
  int is_equal = 1;
  for (std::size_t index = 0; index < size; ++index)
    is_equal &= (bits[index] & bits[size + index]) == std::byte{0} ? 1 : 0;
  std::memcpy(const_cast<void *>(output.address), &is_equal, sizeof is_equal);
}

} // namespace weft::coll
