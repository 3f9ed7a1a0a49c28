// Arguments whose width differs between a function and its large-count form.
#pragma once

#include "base/error.h"

#include <climits>
#include <mpi.h>

namespace weft {

// A view of a user's array of int, MPI_Aint or MPI_Count.
class IntegerArray {
public:
  IntegerArray() = default;
  template <class Integer>
  IntegerArray(const Integer *values) : values_(values), wide_(sizeof(Integer) != sizeof(int)) {
    static_assert(sizeof(Integer) == sizeof(int) || sizeof(Integer) == sizeof(MPI_Count));
  }

  bool is_null() const { return values_ == nullptr; }
  MPI_Count operator[](std::size_t index) const {
    return wide_ ? load_as<MPI_Count>(static_cast<const MPI_Count *>(values_) + index)
                 : static_cast<const int *>(values_)[index];
  }

private:
  const void *values_ = nullptr;
  bool wide_ = false;
};

// A user's int, MPI_Aint or MPI_Count that the call writes.
class IntegerResult {
public:
  template <class Integer>
  IntegerResult(Integer *value) : value_(value), wide_(sizeof(Integer) != sizeof(int)) {}

  MPI_Count get(const char *name) const {
    if (value_ == nullptr)
      fail_null(name);
    return wide_ ? load_as<MPI_Count>(value_) : load_as<int>(value_);
  }
  // An int that is too small gets MPI_UNDEFINED, as the standard asks.
  void set(MPI_Count value, const char *name) const {
    if (value_ == nullptr)
      fail_null(name);
    if (wide_)
      std::memcpy(value_, &value, sizeof value);
    else
      *static_cast<int *>(value_) = value > INT_MAX ? MPI_UNDEFINED : static_cast<int>(value);
  }

private:
  void *value_;
  bool wide_;
};

} // namespace weft
