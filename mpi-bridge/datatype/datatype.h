// Weft's description of a datatype, made when an operation first uses the type.
#pragma once

#include "datatype/kernels.h"
#include "datatype/shape.h"

#include <utility>

namespace weft {

// Never changes. It lasts while the user has the type's handle, or a DatatypeHold on it exists.
// Any thread may call anything.
class Datatype {
public:
  // Throws MPI_ERR_TYPE unless the handle is a committed datatype.
  WEFT_INLINE static const Datatype &of(MPI_Datatype handle) {
    const Datatype *type = known_builtin(handle);
    return type != nullptr ? *type : look_up(handle);
  }
  // As in MPICH, a count of 0 needs no datatype: a handle that is none then stands for MPI_BYTE.
  WEFT_INLINE static const Datatype &of_items(MPI_Datatype handle, MPI_Count count) {
    if (const Datatype *type = known_builtin(handle))
      return *type;
    return count != 0 ? look_up(handle) : look_up_or_byte(handle);
  }
  static const Datatype &byte() { return of(MPI_BYTE); }

  // Bytes that are not stored, but combined with others; see Combination.
  static const Datatype &operand();

  // MPI_Type_free.
  static int free(MPI_Datatype *handle);

  // Both need the handle to be alive.
  std::string name() const;
  // The name of a value of `element`.
  static std::string element_name(std::uint8_t element);

  const host::TypeDefinition &definition() const { return *definition_; }
  // Of one item.
  const Shape &shape() const { return shapes_.root(); }

  // May have been freed and given to another type, unless a HandlePin exists.
  MPI_Datatype handle;
  // The predefined type of all its data, with the same handle in every process; null for a mixture.
  MPI_Datatype basic;
  bool predefined;
  bool one_block = false; // the bytes of one item are adjacent and in order
  bool dense = false;     // and so are those of any number of items
  bool is_operand = false;
  // Below 128. Identifies the basic type that the whole type consists of; 0 if there are several,
  // and for MPI_BYTE and MPI_PACKED, which match anything.
  std::uint8_t element = 0;
  MPI_Count size;
  MPI_Count extent;
  MPI_Count true_lower_bound = 0;
  MPI_Count true_extent = 0;
  const Operators &operators;

private:
  friend class DatatypeHold;
  friend class HandlePin;

  Datatype(MPI_Datatype its_handle, host::TypeDefinition::Ref definition);

  WEFT_INLINE static const Datatype *known_builtin(MPI_Datatype handle) {
    // The acquire pairs with the release in describe().
    const Datatype *type =
        builtin_[host::builtin_type_number(handle)].load(std::memory_order_acquire);
    return type != nullptr && type->handle == handle ? type : nullptr;
  }
  static const Datatype &look_up(MPI_Datatype handle);
  static const Datatype &look_up_or_byte(MPI_Datatype handle);
  [[gnu::noinline]] static const Datatype &describe(MPI_Datatype handle);
  void release() const {
    // Whoever deletes it has seen all uses.
    if (references_.fetch_sub(1, std::memory_order_acq_rel) == 1)
      delete this;
  }
  void unpin() const;

  static inline constinit std::array<std::atomic<const Datatype *>, host::builtin_type_limit>
      builtin_{};

  host::TypeDefinition::Ref definition_;
  ShapeTree shapes_;

  alignas(cache_line) mutable std::atomic<std::int64_t> references_ = 1; // with the table's
  mutable std::atomic<int> pins_ = 0;
  mutable std::atomic<int> postponed_frees_ = 0;
};

// Keeps a description although the user frees its type. Needed by whatever outlasts the call.
class DatatypeHold {
public:
  DatatypeHold() = default;
  explicit DatatypeHold(const Datatype &type) : type_(type.predefined ? nullptr : &type) {
    if (type_ != nullptr)
      type_->references_.fetch_add(1, std::memory_order_relaxed);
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

// Keeps the handle valid too, for a user's operator that will be shown it.
class HandlePin {
public:
  HandlePin() = default;
  explicit HandlePin(const Datatype &type) : type_(type.predefined ? nullptr : &type) { pin(); }
  HandlePin(const HandlePin &other) : type_(other.type_) { pin(); }
  HandlePin(HandlePin &&other) noexcept : type_(std::exchange(other.type_, nullptr)) {}
  HandlePin &operator=(HandlePin other) noexcept {
    std::swap(type_, other.type_);
    return *this;
  }
  ~HandlePin() {
    if (type_ != nullptr)
      type_->unpin();
  }

private:
  void pin() const {
    if (type_ != nullptr) {
      type_->references_.fetch_add(1, std::memory_order_relaxed);
      type_->pins_.fetch_add(1);
    }
  }

  const Datatype *type_ = nullptr;
};

} // namespace weft
