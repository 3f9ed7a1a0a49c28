#include "datatype/datatype.h"

#include "host/handles.h"
#include "base/process.h"
#include "host/mpich.h"

#include <memory>
#include <optional>
#include <vector>

namespace weft {
namespace {

// MPICH's handles hold their class in the top two bits and the kind of object in the next four.
constexpr std::uint32_t builtin_class = 1;
std::uint32_t class_of(MPI_Datatype handle) { return static_cast<std::uint32_t>(handle) >> 30; }
bool is_datatype(MPI_Datatype handle) {
  return class_of(handle) != 0 && (handle & 0x3c000000) == MPI_DATATYPE_NULL;
}

// Directly and indirectly allocated handles each count from 0.
std::uint32_t slot_of(MPI_Datatype handle) {
  return (handle & (handle_index_limit - 1)) * 2 + (class_of(handle) & 1);
}

constinit SparseArray<Datatype, 2 * handle_index_limit> allocated_types;
std::mutex describing;

struct Construction {
  MPI_Count integers = 0;
  MPI_Count addresses = 0;
  MPI_Count counts = 0;
  MPI_Count types = 0;
  int combiner = 0;

  explicit Construction(MPI_Datatype type) {
    check(mpich.Type_get_envelope_c(type, &integers, &addresses, &counts, &types, &combiner));
  }
  bool is_predefined() const { return types == 0 && combiner != MPI_COMBINER_STRUCT; }
};

// Each process has its own handles for Fortran's parameterized types.
MPI_Datatype named_equivalent(MPI_Datatype type, int combiner, MPI_Count size) {
  const int type_class = combiner == MPI_COMBINER_F90_INTEGER   ? MPI_TYPECLASS_INTEGER
                         : combiner == MPI_COMBINER_F90_REAL    ? MPI_TYPECLASS_REAL
                         : combiner == MPI_COMBINER_F90_COMPLEX ? MPI_TYPECLASS_COMPLEX
                                                                : 0;
  if (type_class != 0)
    check(mpich.Type_match_size(type_class, static_cast<int>(size), &type));
  return type;
}

// The predefined type of which all data in `type` is. MPI_DATATYPE_NULL if there are several, and
// nothing if there is no data.
std::optional<MPI_Datatype> basic_type_of(MPI_Datatype type) {
  MPI_Count size = 0;
  check(mpich.Type_size_c(type, &size));
  if (size == 0)
    return std::nullopt;
  const Construction made(type);
  if (made.is_predefined())
    return named_equivalent(type, made.combiner, size);
  std::vector<int> integers(made.integers);
  std::vector<MPI_Aint> addresses(made.addresses);
  std::vector<MPI_Count> counts(made.counts);
  std::vector<MPI_Datatype> parts(made.types);
  check(mpich.Type_get_contents_c(type, made.integers, made.addresses, made.counts, made.types,
                                  integers.data(), addresses.data(), counts.data(), parts.data()));
  std::optional<MPI_Datatype> common;
  for (MPI_Datatype part : parts) {
    if (const std::optional<MPI_Datatype> basic = basic_type_of(part))
      common = common.value_or(*basic) == *basic ? *basic : MPI_DATATYPE_NULL;
    if (!Construction(part).is_predefined())
      mpich.Type_free(&part);
  }
  return common;
}

std::uint8_t element_of(MPI_Datatype basic) {
  const bool matches_others = basic == MPI_BYTE || basic == MPI_PACKED || basic == MPI_2INT;
  return class_of(basic) == builtin_class && !matches_others ? basic & 0x7f : 0;
}

} // namespace

void Datatype::describe(MPI_Datatype new_handle) {
  MPI_Count packed_size = 0;
  if (mpich.Pack_size_c(1, new_handle, process.self, &packed_size) != MPI_SUCCESS)
    fail(MPI_ERR_TYPE, "datatype %#x is not committed, or has been freed", new_handle);
  // A handle from MPI_Type_get_contents can be freed while other threads go on using the type.
  // Its description then stays the same, and must not be written.
  const auto update = [](auto &field, auto value) {
    if (field != value)
      field = value;
  };
  std::array<MPI_Count, 2> answer{};
  update(handle, new_handle);
  check(mpich.Type_size_c(handle, answer.data()));
  update(size, answer[0]);
  check(mpich.Type_get_extent_c(handle, answer.data(), &answer[1]));
  update(extent, answer[1]);
  check(mpich.Type_get_true_extent_c(handle, answer.data(), &answer[1]));
  update(true_lower_bound, answer[0]);
  update(true_extent, answer[1]);
  update(predefined, Construction(handle).is_predefined());
  update(basic, basic_type_of(handle).value_or(MPI_DATATYPE_NULL));
  update(element, element_of(basic));
  MPI_Count blocks = 1;
  if (size != 0 && size == true_extent && !predefined)
    check(mpich.X_Type_iov_len(handle, size, &blocks, answer.data()));
  update(one_block, size == 0 || (size == true_extent && blocks == 1));
  update(dense, size == 0 || (one_block && size == extent));
  described_.store(true, std::memory_order_release);
}

const Datatype &Datatype::look_up(MPI_Datatype handle) {
  if (handle == MPI_DATATYPE_NULL)
    fail(MPI_ERR_TYPE, "the datatype is MPI_DATATYPE_NULL");
  if (!is_datatype(handle))
    fail(MPI_ERR_TYPE, "%#x is not a datatype", handle);
  if (class_of(handle) == builtin_class) {
    const std::lock_guard guard(describing);
    std::atomic<const Datatype *> &known = builtin_[handle & 0xff];
    if (known.load() == nullptr) {
      auto fresh = std::make_unique<Datatype>();
      fresh->describe(handle);
      known.store(fresh.release(), std::memory_order_release);
    }
    if (known.load()->handle != handle)
      fail(MPI_ERR_TYPE, "%#x is not a datatype", handle);
    return *known.load();
  }
  Datatype *type = allocated_types.get(slot_of(handle));
  // The acquire pairs with the release in describe().
  if (type != nullptr && type->described_.load(std::memory_order_acquire))
    return *type;
  const std::lock_guard guard(describing);
  if (allocated_types.get(slot_of(handle)) == nullptr)
    allocated_types.set(slot_of(handle), new Datatype);
  type = allocated_types.get(slot_of(handle));
  if (!type->described_.load())
    type->describe(handle);
  return *type;
}

int Datatype::free(MPI_Datatype *handle) {
  Datatype *type = handle != nullptr && is_datatype(*handle) && class_of(*handle) != builtin_class
                       ? allocated_types.get(slot_of(*handle))
                       : nullptr;
  if (type == nullptr || !type->described_.load() || type->predefined)
    return mpich.Type_free(handle);
  if (type->holds_.load() == 0) {
    type->described_.store(false);
    return mpich.Type_free(handle);
  }
  const DatatypeHold until_counted(*type);
  type->postponed_frees_.fetch_add(1);
  *handle = MPI_DATATYPE_NULL;
  return MPI_SUCCESS;
}

void Datatype::release() const {
  if (holds_.fetch_sub(1) != 1 || postponed_frees_.load() == 0)
    return;
  const MPI_Datatype freed = handle;
  for (int frees = postponed_frees_.exchange(0); frees > 0; --frees) {
    MPI_Datatype copy = freed;
    allocated_types.get(slot_of(freed))->described_.store(false);
    mpich.Type_free(&copy);
  }
}

std::string Datatype::name() const {
  std::array<char, MPI_MAX_OBJECT_NAME> text{};
  int length = 0;
  mpich.Type_get_name(handle, text.data(), &length);
  return length > 0 ? text.data() : "an unnamed datatype";
}

std::string Datatype::element_name(std::uint8_t element) {
  // MPICH finds a builtin type by the low byte of its handle alone.
  const Datatype *known = builtin_[element].load();
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  const int handle = known != nullptr ? known->handle : 0x4c000000 | element;
  return mpich.Type_get_name(handle, name.data(), &length) == MPI_SUCCESS && length > 0
             ? name.data()
             : "another type";
}

} // namespace weft
