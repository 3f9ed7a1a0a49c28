#include "host/datatypes.h"

#include "base/process.h"
#include "host/lazy_datatypes.h"
#include "host/mpich.h"

#include <algorithm>
#include <unordered_map>

namespace weft::host {
namespace {

struct PairType {
  MPI_Datatype pair;
  MPI_Datatype value;
  MPI_Datatype index;
};

constexpr std::array<PairType, 9> pair_types{{
    {MPI_FLOAT_INT, MPI_FLOAT, MPI_INT},
    {MPI_DOUBLE_INT, MPI_DOUBLE, MPI_INT},
    {MPI_LONG_INT, MPI_LONG, MPI_INT},
    {MPI_SHORT_INT, MPI_SHORT, MPI_INT},
    {MPI_LONG_DOUBLE_INT, MPI_LONG_DOUBLE, MPI_INT},
    {MPI_2INT, MPI_INT, MPI_INT},
    {MPI_2INTEGER, MPI_INTEGER, MPI_INTEGER},
    {MPI_2REAL, MPI_REAL, MPI_REAL},
    {MPI_2DOUBLE_PRECISION, MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION},
}};

// 0 unless the combiner is one of Fortran's parameterized types.
int fortran_type_class(int combiner) {
  return combiner == MPI_COMBINER_F90_INTEGER   ? MPI_TYPECLASS_INTEGER
         : combiner == MPI_COMBINER_F90_REAL    ? MPI_TYPECLASS_REAL
         : combiner == MPI_COMBINER_F90_COMPLEX ? MPI_TYPECLASS_COMPLEX
                                                : 0;
}

// Reads a type and all that it was made from, each of them once.
class DefinitionReader {
public:
  TypeDefinition::Ref read(MPI_Datatype handle) {
    if (const auto found = known_.find(handle); found != known_.end())
      return found->second;
    auto type = std::make_shared<TypeDefinition>();
    Lengths lengths;
    check(mpich.Type_size_c(handle, &type->size));
    check(mpich.Type_get_extent_c(handle, &type->lower_bound, &type->extent));
    check(mpich.Type_get_envelope_c(handle, &lengths.integers, &lengths.addresses, &lengths.counts,
                                    &lengths.types, &type->combiner));
    if (type->combiner == MPI_COMBINER_NAMED || fortran_type_class(type->combiner) != 0)
      read_predefined(handle, *type);
    else
      read_contents(handle, lengths, *type);
    return known_[handle] = std::move(type);
  }

private:
  struct Lengths {
    MPI_Count integers = 0;
    MPI_Count addresses = 0;
    MPI_Count counts = 0;
    MPI_Count types = 0;
  };

  void read_predefined(MPI_Datatype handle, TypeDefinition &type) {
    type.predefined = type.basic = handle;
    // Each process has its own handles for these.
    if (const int type_class = fortran_type_class(type.combiner); type_class != 0)
      check(mpich.Type_match_size(type_class, static_cast<int>(type.size), &type.basic));
    type.combiner = MPI_COMBINER_NAMED;
    const auto *pair = std::ranges::find(pair_types, handle, &PairType::pair);
    if (pair == pair_types.end())
      return;
    type.combiner = MPI_COMBINER_STRUCT;
    type.parts = {read(pair->value), read(pair->index)};
    type.arguments = {2, 1, 1, 0, std::max(type.parts[0]->size, type.parts[1]->size)};
  }

  void read_contents(MPI_Datatype handle, const Lengths &lengths, TypeDefinition &type) {
    std::vector<int> integers(lengths.integers);
    std::vector<MPI_Aint> addresses(lengths.addresses);
    std::vector<MPI_Count> counts(lengths.counts);
    std::vector<MPI_Datatype> parts(lengths.types);
    check(mpich.Type_get_contents_c(handle, lengths.integers, lengths.addresses, lengths.counts,
                                    lengths.types, integers.data(), addresses.data(), counts.data(),
                                    parts.data()));
    // A large-count constructor has only counts, or has them after its `ndims`.
    const int before_counts = type.combiner == MPI_COMBINER_SUBARRAY ? 1
                              : type.combiner == MPI_COMBINER_DARRAY ? 3
                                                                     : 0;
    std::vector<MPI_Count> &all = type.arguments;
    all.reserve(integers.size() + addresses.size() + counts.size());
    all.assign(integers.begin(), integers.end());
    all.insert(all.end(), addresses.begin(), addresses.end());
    all.insert(all.begin() + before_counts, counts.begin(), counts.end());
    for (MPI_Datatype part : parts) {
      if (!type.parts.emplace_back(read(part))->is_predefined())
        mpich.Type_free(&part);
    }
    type.find_basic_type();
  }

  std::unordered_map<MPI_Datatype, TypeDefinition::Ref> known_;
};

} // namespace

void TypeDefinition::find_basic_type() {
  bool first = true;
  for (std::size_t index = 0; size != 0 && index < parts.size(); ++index) {
    if (parts[index]->size == 0 || (combiner == MPI_COMBINER_STRUCT && arguments[1 + index] == 0))
      continue;
    basic = first || basic == parts[index]->basic ? parts[index]->basic : MPI_DATATYPE_NULL;
    first = false;
  }
}

bool operator==(const TypeDefinition &left, const TypeDefinition &right) {
  return left.combiner == right.combiner && left.predefined == right.predefined &&
         left.arguments == right.arguments &&
         std::ranges::equal(left.parts, right.parts, [](const auto &one, const auto &other) {
           return one == other || *one == *other;
         });
}

TypeDefinition::Ref definition_of(MPI_Datatype handle) {
  if (handle == MPI_DATATYPE_NULL)
    fail(MPI_ERR_TYPE, "the datatype is MPI_DATATYPE_NULL");
  if (!is_builtin_type(handle) && type_slot(handle) == type_slot_limit)
    fail(MPI_ERR_TYPE, "%#x is not a datatype", handle);
  if (TypeDefinition::Ref lazy = committed_lazy_type(handle))
    return lazy;
  MPI_Count packed_size = 0;
  if (mpich.Pack_size_c(1, handle, process.self, &packed_size) != MPI_SUCCESS)
    fail(MPI_ERR_TYPE, "datatype %#x is not committed, or has been freed", handle);
  return DefinitionReader().read(handle);
}

int free_datatype(MPI_Datatype *handle) {
  return handle != nullptr && is_lazy_type(*handle) ? free_lazy_type(handle)
                                                    : mpich.Type_free(handle);
}

std::string datatype_name(MPI_Datatype handle) {
  std::array<char, MPI_MAX_OBJECT_NAME> text{};
  int length = 0;
  after_call(call_serialized(mpich.Type_get_name, handle, text.data(), &length));
  return text.data();
}

std::string builtin_type_name(std::uint32_t number) {
  // MPICH finds a builtin type by its number alone.
  return datatype_name(static_cast<MPI_Datatype>(0x4c000000 | number));
}

} // namespace weft::host
