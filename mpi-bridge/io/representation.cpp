#include "io/representation.h"

#include "base/locking.h"
#include "datatype/external32.h"

#include <algorithm>
#include <unordered_map>

namespace weft::io {
namespace {

using host::TypeDefinition;

// Rebuilds a type from basic types of other sizes.
class Resizer {
public:
  using SizeOf = std::function<MPI_Count(const TypeDefinition &basic)>;

  explicit Resizer(SizeOf size_of) : size_of_(std::move(size_of)) {}

  TypeDefinition::Ref resized(const TypeDefinition &type) {
    TypeDefinition::Ref &known = known_[&type];
    if (known == nullptr)
      known = std::make_shared<TypeDefinition>(build(type));
    return known;
  }

private:
  TypeDefinition build(const TypeDefinition &type) {
    TypeDefinition result = type;
    if (type.combiner == MPI_COMBINER_NAMED) {
      if (type.size != 0)
        result.size = result.extent = size_of_(type);
      return result;
    }
    bool changed = false;
    for (TypeDefinition::Ref &part : result.parts) {
      const TypeDefinition::Ref old = std::exchange(part, resized(*part));
      changed |= part->size != old->size || part->extent != old->extent;
    }
    // A pair such as MPI_DOUBLE_INT is stored without the padding that it has in memory.
    if (type.is_predefined()) {
      result.arguments.back() = result.parts[0]->size;
      changed = true;
    }
    if (changed && type.size != 0)
      measure(result, *type.parts[0]);
    return result;
  }

  static void measure(TypeDefinition &type, const TypeDefinition &old_part) {
    const TypeDefinition &part = *type.parts[0];
    const std::vector<MPI_Count> &numbers = type.arguments;
    if (type.combiner != MPI_COMBINER_STRUCT)
      type.size = type.size / old_part.size * part.size;
    MPI_Count low = INT64_MAX;
    MPI_Count high = INT64_MIN;
    const auto cover = [&](const TypeDefinition &element, MPI_Count length, MPI_Count at) {
      if (length != 0) {
        low = std::min(low, at + element.lower_bound);
        high = std::max(high, at + element.lower_bound + length * element.extent);
      }
    };
    switch (type.combiner) {
    case MPI_COMBINER_RESIZED:
      return;
    case MPI_COMBINER_HVECTOR:
      cover(part, numbers[1], 0);
      cover(part, numbers[1], (numbers[0] - 1) * numbers[2]);
      break;
    case MPI_COMBINER_HINDEXED_BLOCK:
      for (MPI_Count block = 0; block < numbers[0]; ++block)
        cover(part, numbers[1], numbers[2 + block]);
      break;
    case MPI_COMBINER_HINDEXED:
      for (MPI_Count block = 0; block < numbers[0]; ++block)
        cover(part, numbers[1 + block], numbers[1 + numbers[0] + block]);
      break;
    case MPI_COMBINER_STRUCT:
      type.size = 0;
      for (MPI_Count block = 0; block < numbers[0]; ++block) {
        cover(*type.parts[block], numbers[1 + block], numbers[1 + numbers[0] + block]);
        type.size += numbers[1 + block] * type.parts[block]->size;
      }
      break;
    default: // all of its displacements count extents of the part
      if (old_part.extent != 0) {
        type.lower_bound = type.lower_bound / old_part.extent * part.extent;
        type.extent = type.extent / old_part.extent * part.extent;
      }
      return;
    }
    type.lower_bound = low;
    type.extent = high - low;
  }

  SizeOf size_of_;
  std::unordered_map<const TypeDefinition *, TypeDefinition::Ref> known_;
};

class External32 final : public Representation {
public:
  External32() : Representation("external32") {}

  bool is_native() const override { return false; }
  void encode(const Buffer &memory, std::span<std::byte> stored) const override {
    pack_external32(memory, stored.data());
  }
  void decode(std::span<std::byte> stored, const Buffer &memory) const override {
    unpack_external32(stored.data(), memory);
  }

private:
  MPI_Count stored_size(const TypeDefinition &basic) const override {
    return external32_size(basic);
  }
};

class Registered final : public Representation {
public:
  Registered(std::string its_name, UserConversions conversions)
      : Representation(std::move(its_name)), user_(std::move(conversions)) {}

  bool is_native() const override { return false; }
  void encode(const Buffer &memory, std::span<std::byte> stored) const override {
    if (!convert(user_.write, "write", memory, stored))
      memory.pack(stored.data());
  }
  void decode(std::span<std::byte> stored, const Buffer &memory) const override {
    if (!convert(user_.read, "read", memory, stored))
      memory.unpack(stored.data(), stored.size());
  }

private:
  // False if there is no function.
  bool convert(const UserConversions::Convert &function, const char *direction,
               const Buffer &memory, std::span<std::byte> stored) const {
    if (!function && stored.size() != memory.bytes())
      fail(MPI_ERR_CONVERSION, "'%s' has no %s function, but its extents differ from the memory's",
           name.c_str(), direction);
    if (!function)
      return false;
    Resizer counter([](const TypeDefinition &) { return 1; });
    const MPI_Count elements = memory.count * counter.resized(memory.type->definition())->size;
    const CallPause pause;
    if (const int code = function(memory.address, memory.type->handle, elements, stored.data()))
      fail(MPI_ERR_CONVERSION, "the %s function of '%s' returned %d", direction, name.c_str(),
           code);
    return true;
  }

  MPI_Count stored_size(const TypeDefinition &basic) const override {
    MPI_Aint extent = 0;
    const CallPause pause;
    if (const int code = user_.extent(basic.predefined, &extent); code != 0 || extent <= 0)
      fail(MPI_ERR_CONVERSION, "the extent function of '%s' returned %d and the extent %ld",
           name.c_str(), code, extent);
    return extent;
  }

  UserConversions user_;
};

Representation::Ref predefined_representation(const std::string &name) {
  if (name == "external32" || name == "EXTERNAL32")
    return std::make_shared<External32>();
  if (name == "internal" || name == "INTERNAL")
    return std::make_shared<Representation>("internal");
  return name == "native" || name == "NATIVE" ? native_representation() : nullptr;
}

} // namespace

TypeDefinition::Ref Representation::stored_type(const Datatype &type) const {
  return Resizer([this](const TypeDefinition &basic) { return stored_size(basic); })
      .resized(type.definition());
}

void Representations::add(const std::string &name, UserConversions conversions) {
  const std::lock_guard guard(mutex_);
  if (predefined_representation(name) != nullptr || registered_.contains(name))
    fail(MPI_ERR_DUP_DATAREP, "the data representation '%s' exists already", name.c_str());
  registered_[name] = std::make_shared<Registered>(name, std::move(conversions));
}

Representation::Ref Representations::find(const std::string &name) const {
  const std::lock_guard guard(mutex_);
  const auto found = registered_.find(name);
  return found != registered_.end() ? found->second : predefined_representation(name);
}

Representation::Ref native_representation() { return std::make_shared<Representation>("native"); }

} // namespace weft::io
