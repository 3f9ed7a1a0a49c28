// What Weft needs to know about MPICH's datatypes, asked once per type.
#pragma once

#include "base/compiler.h"

#include <array>
#include <atomic>
#include <mpi.h>
#include <string>
#include <utility>

namespace weft {

// One for each handle value, never deallocated. Any thread may call anything.
class Datatype {
public:
  // Throws MPI_ERR_TYPE unless the handle is a committed datatype.
  WEFT_INLINE static const Datatype &of(MPI_Datatype handle) {
    // The acquire pairs with the release in look_up().
    const Datatype *type = builtin_[handle & 0xff].load(std::memory_order_acquire);
    return type != nullptr && type->handle == handle ? *type : look_up(handle);
  }
  static const Datatype &byte() { return of(MPI_BYTE); }

  // MPI_Type_free, put off while a DatatypeHold on the type exists.
  static int free(MPI_Datatype *handle);

  std::string name() const;
  // The name of a value of `element`.
  static std::string element_name(std::uint8_t element);

  MPI_Datatype handle = MPI_DATATYPE_NULL;
  // The predefined type of all its data, with the same handle in every process; null for a mixture.
  MPI_Datatype basic = MPI_DATATYPE_NULL;
  bool predefined = false;
  bool one_block = false; // the bytes of one item are adjacent and in order
  bool dense = false;     // and so are those of any number of items
  // Below 128. Identifies the basic type that the whole type consists of; 0 if there are several,
  // and for MPI_BYTE and MPI_PACKED, which match anything.
  std::uint8_t element = 0;
  MPI_Count size = 0;
  MPI_Count extent = 0;
  MPI_Count true_lower_bound = 0;
  MPI_Count true_extent = 0;

private:
  friend class DatatypeHold;

  static const Datatype &look_up(MPI_Datatype handle);
  void describe(MPI_Datatype new_handle);
  void release() const;

  static inline constinit std::array<std::atomic<const Datatype *>, 256> builtin_{};

  std::atomic<bool> described_ = false; // until the handle is freed
  mutable std::atomic<int> holds_ = 0;
  mutable std::atomic<int> postponed_frees_ = 0;
};

// Keeps a datatype usable although the user frees it. Needed by whatever outlasts the call.
class DatatypeHold {
public:
  DatatypeHold() = default;
  explicit DatatypeHold(const Datatype &type) : type_(type.predefined ? nullptr : &type) {
    if (type_ != nullptr)
      type_->holds_.fetch_add(1);
  }
  DatatypeHold(DatatypeHold &&other) noexcept : type_(std::exchange(other.type_, nullptr)) {}
  DatatypeHold &operator=(DatatypeHold &&other) noexcept {
    std::swap(type_, other.type_);
    return *this;
  }
  ~DatatypeHold() {
    if (type_ != nullptr)
      type_->release();
  }

private:
  const Datatype *type_ = nullptr;
};

} // namespace weft
