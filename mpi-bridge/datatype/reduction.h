// An operator applied to a datatype. Collectives combine items in their packed form.
#pragma once

#include "datatype/buffer.h"
#include "host/operators.h"

namespace weft {

// It keeps a user's operator and the type's handle usable although the user frees them.
class Reduction {
public:
  Reduction() = default;
  // Throws MPI_ERR_OP for a bad operator, or one that is not defined for the type.
  Reduction(MPI_Op op, const Datatype &type);

  [[noreturn]] WEFT_COLD static void fail_undefined(MPI_Op op, const Datatype &type);

  // out = left op right. `out` may equal either input.
  WEFT_INLINE void combine(std::byte *out, const std::byte *left, const std::byte *right,
                           std::size_t items) const {
    if (kernel_ != nullptr) [[likely]]
      kernel_(out, left, right, items);
    else
      combine_in_pieces(out, left, right, items);
  }

  // Null unless a Combination can apply it.
  Kernel kernel_for_pieces() const { return cache_line % item_size() == 0 ? kernel_ : nullptr; }

  bool commutes() const { return user_ == nullptr || user_->commutes; }
  bool is_users() const { return user_ != nullptr; }
  MPI_Op handle() const { return op_; }
  std::size_t item_size() const { return type_->size; }

private:
  void combine_in_pieces(std::byte *out, const std::byte *left, const std::byte *right,
                         std::size_t items) const;
  void apply(const void *left, void *right, MPI_Count items) const;

  Kernel kernel_ = nullptr;
  const Datatype *type_ = nullptr;
  MPI_Op op_ = MPI_OP_NULL;
  std::shared_ptr<const host::UserOperator> user_;
  HandlePin pin_;
};

} // namespace weft
