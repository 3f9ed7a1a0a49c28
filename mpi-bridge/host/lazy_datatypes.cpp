#include "host/lazy_datatypes.h"

#include "forwarding.h"
#include "host/status.h"
#include "host/type_bounds.h"

#include <algorithm>
#include <unordered_map>

namespace weft::host {
namespace {

// One for each handle value, never deallocated.
struct alignas(2 * cache_line) LazyType {
  TypeDefinition::Ref share() {
    shared.store(true, std::memory_order_relaxed);
    return definition;
  }

  // Its memory serves the handle's next type too, unless it has been shared.
  std::shared_ptr<TypeDefinition> definition;
  std::atomic<bool> shared = false;
  bool in_use = false;
  std::atomic<MPI_Datatype> native = MPI_DATATYPE_NULL;
  std::atomic<bool> committed = false;
  MPI_Datatype handle = MPI_DATATYPE_NULL;
  LazyType *next_unused = nullptr;
};

// Writers of these hold `lazy_tables`, under which nothing calls MPICH.
constinit SparseArray<LazyType, lazy_type_limit> lazy_types;
constinit SparseArray<LazyType, type_slot_limit> lazy_types_by_native;
std::atomic<std::uint32_t> lazy_types_made = 0;
LazyType *unused_lazy_types = nullptr;
std::mutex lazy_tables;

// A thread keeps a few of those that it has freed, and so mostly needs no lock.
constexpr int most_kept = 16;
WEFT_THREAD_LOCAL LazyType *kept_lazy_types = nullptr;
WEFT_THREAD_LOCAL int kept_count = 0;

// Null at the limit.
LazyType *take_unused() {
  if (kept_count != 0) {
    --kept_count;
    return std::exchange(kept_lazy_types, kept_lazy_types->next_unused);
  }
  const std::lock_guard guard(lazy_tables);
  if (unused_lazy_types != nullptr)
    return std::exchange(unused_lazy_types, unused_lazy_types->next_unused);
  if (lazy_types_made.load() + 1 == lazy_type_limit)
    return nullptr;
  auto *type = new LazyType;
  const std::uint32_t index = ++lazy_types_made;
  type->handle = MPI_DATATYPE_NULL + static_cast<int>(index);
  lazy_types.set(index, type);
  return type;
}

void give_back(LazyType *type) {
  constexpr std::size_t most_kept_arguments = 64;
  type->in_use = false;
  type->committed.store(false, std::memory_order_relaxed);
  if (!type->shared.load(std::memory_order_relaxed) && type->definition != nullptr &&
      type->definition->arguments.capacity() <= most_kept_arguments &&
      type->definition->parts.capacity() <= most_kept_arguments)
    type->definition->parts.clear();
  else
    type->definition = nullptr;
  type->shared.store(false, std::memory_order_relaxed);
  if (kept_count < most_kept) {
    ++kept_count;
    type->next_unused = std::exchange(kept_lazy_types, type);
    return;
  }
  const std::lock_guard guard(lazy_tables);
  type->next_unused = std::exchange(unused_lazy_types, type);
}

// Null unless the handle is a lazy type that is in use.
LazyType *find_lazy(MPI_Datatype handle) {
  LazyType *type = lazy_types.get(handle_index(handle, MPI_DATATYPE_NULL));
  return type != nullptr && type->in_use ? type : nullptr;
}

// MPICH shows a type's alignment only by how it pads a struct.
MPI_Count alignment_of(MPI_Datatype builtin, MPI_Aint size) {
  const std::array lengths{1, 1};
  const std::array<MPI_Aint, 2> offsets{0, size};
  const std::array types{builtin, MPI_CHAR};
  MPI_Datatype probe = MPI_DATATYPE_NULL;
  MPI_Aint lower_bound = 0;
  MPI_Aint extent = 0;
  check(mpich.Type_create_struct(2, lengths.data(), offsets.data(), types.data(), &probe));
  check(mpich.Type_get_extent(probe, &lower_bound, &extent));
  check(mpich.Type_free(&probe));
  return extent - size;
}

// Never deallocated, so that threads share them without counting references. Throws for a bad one.
const TypeDefinition *builtin_definition(MPI_Datatype handle) {
  static constinit std::array<std::atomic<const TypeDefinition *>, builtin_type_limit> known{};
  std::atomic<const TypeDefinition *> &entry = known[builtin_type_number(handle)];
  // The acquire pairs with the exchange below.
  const TypeDefinition *found = entry.load(std::memory_order_acquire);
  if (found == nullptr) [[unlikely]] {
    const MpichErrorsReturn quietly;
    // All threads read it, so it must share no cache line with what one of them writes.
    struct alignas(2 * cache_line) Padded : TypeDefinition {};
    auto fresh = std::make_unique<Padded>(Padded{*definition_of(handle)});
    fresh->true_extent = fresh->size;
    fresh->alignment = fresh->size != 0 ? alignment_of(handle, fresh->size) : 1;
    if (entry.compare_exchange_strong(found, fresh.get()))
      found = fresh.release();
  }
  return found->predefined == handle && found->size != 0 ? found : nullptr;
}

// Null if a lazy type cannot be made of it. One that MPICH knows may have a name or attributes.
TypeDefinition::Ref lazy_part(MPI_Datatype handle) {
  if (is_builtin_type(handle))
    return {TypeDefinition::Ref(), builtin_definition(handle)};
  LazyType *part = find_lazy(handle);
  return part != nullptr && part->native.load() == MPI_DATATYPE_NULL ? part->share() : nullptr;
}

bool copy_arguments(std::initializer_list<TypeArgument> arguments, std::vector<MPI_Count> &all) {
  std::size_t total = 0;
  for (const TypeArgument &argument : arguments) {
    if (argument.is_array && (argument.length <= 0 || argument.values.is_null()))
      return false;
    total += argument.is_array ? argument.length : 1;
  }
  all.resize(total);
  MPI_Count *next = all.data();
  for (const TypeArgument &argument : arguments) {
    if (!argument.is_array)
      *next++ = argument.value;
    for (MPI_Count index = 0; index < argument.length; ++index)
      *next++ = argument.values[index];
  }
  return true;
}

// Makes a definition in MPICH by the calls that the user made.
class Materializer {
public:
  Materializer() = default;
  Materializer(const Materializer &) = delete;
  Materializer &operator=(const Materializer &) = delete;
  ~Materializer() {
    for (auto &[definition, part] : parts_)
      mpich.Type_free(&part);
  }

  MPI_Datatype make(const TypeDefinition &type, bool commit) {
    std::vector<MPI_Datatype> parts;
    parts.reserve(type.parts.size());
    for (const TypeDefinition::Ref &part : type.parts)
      parts.push_back(part->is_predefined() ? part->predefined : make_part(*part));
    MPI_Datatype made = MPI_DATATYPE_NULL;
    check(construct(type, parts.data(), &made));
    if (commit)
      check(mpich.Type_commit(&made));
    return made;
  }

private:
  // Committed, since programs use what MPI_Type_get_contents gives them as they did the original.
  MPI_Datatype make_part(const TypeDefinition &part) {
    const auto found = parts_.find(&part);
    return found != parts_.end() ? found->second
                                 : parts_.emplace(&part, make(part, true)).first->second;
  }

  static int construct(const TypeDefinition &type, const MPI_Datatype *parts, MPI_Datatype *made) {
    const std::vector<int> narrow(type.arguments.begin(), type.arguments.end());
    const std::vector<MPI_Aint> wide(type.arguments.begin(), type.arguments.end());
    const int count = narrow[0];
    switch (type.combiner) {
    case MPI_COMBINER_CONTIGUOUS:
      return mpich.Type_contiguous(count, *parts, made);
    case MPI_COMBINER_VECTOR:
      return mpich.Type_vector(count, narrow[1], narrow[2], *parts, made);
    case MPI_COMBINER_HVECTOR:
      return mpich.Type_create_hvector(count, narrow[1], wide[2], *parts, made);
    case MPI_COMBINER_INDEXED:
      return mpich.Type_indexed(count, &narrow[1], &narrow[1 + count], *parts, made);
    case MPI_COMBINER_HINDEXED:
      return mpich.Type_create_hindexed(count, &narrow[1], &wide[1 + count], *parts, made);
    case MPI_COMBINER_INDEXED_BLOCK:
      return mpich.Type_create_indexed_block(count, narrow[1], &narrow[2], *parts, made);
    case MPI_COMBINER_HINDEXED_BLOCK:
      return mpich.Type_create_hindexed_block(count, narrow[1], &wide[2], *parts, made);
    case MPI_COMBINER_STRUCT:
      return mpich.Type_create_struct(count, &narrow[1], &wide[1 + count], parts, made);
    case MPI_COMBINER_SUBARRAY:
      return mpich.Type_create_subarray(count, &narrow[1], &narrow[1 + count],
                                        &narrow[1 + 2 * count], narrow.back(), *parts, made);
    default:
      return mpich.Type_create_resized(*parts, wide[0], wide[1], made);
    }
  }

  std::unordered_map<const TypeDefinition *, MPI_Datatype> parts_;
};

void set_lazy_type_of(MPI_Datatype native, LazyType *type) {
  const std::lock_guard guard(lazy_tables);
  lazy_types_by_native.set(type_slot(native), type);
}

// 0 if the communicator is not what the call needs, which MPICH will then report.
int count_peers(MPI_Comm comm, NativeTypes::Peers peers) {
  const MpichErrorsReturn quietly;
  int count = 0;
  int other = 0;
  int kind = MPI_UNDEFINED;
  if (peers == NativeTypes::Peers::All) {
    if (mpich.Comm_test_inter(comm, &other) == MPI_SUCCESS)
      (other != 0 ? mpich.Comm_remote_size : mpich.Comm_size)(comm, &count);
    return count;
  }
  mpich.Topo_test(comm, &kind);
  if (kind == MPI_CART) {
    mpich.Cartdim_get(comm, &count);
    return 2 * count;
  }
  if (kind == MPI_GRAPH) {
    mpich.Comm_rank(comm, &other);
    mpich.Graph_neighbors_count(comm, other, &count);
  } else if (kind == MPI_DIST_GRAPH) {
    int weighted = 0;
    mpich.Dist_graph_neighbors_count(comm, &count, &other, &weighted);
    return peers == NativeTypes::Peers::Sources ? count : other;
  }
  return count;
}

} // namespace

bool define_lazy_type(int combiner, std::initializer_list<TypeArgument> arguments,
                      std::span<const MPI_Datatype> parts, MPI_Datatype *result) noexcept try {
  // Without that function, a user's operator could not be shown the user's handle.
  if (result == nullptr || parts.empty() || !mpich.X_Op_create_x)
    return false;
  std::unique_ptr<LazyType, decltype(&give_back)> type(take_unused(), give_back);
  if (type == nullptr)
    return false;
  if (type->definition == nullptr)
    type->definition = std::make_shared<TypeDefinition>();
  TypeDefinition &definition = *type->definition;
  definition.combiner = combiner;
  for (const MPI_Datatype part : parts)
    if (definition.parts.emplace_back(lazy_part(part)) == nullptr)
      return false;
  if (!copy_arguments(arguments, definition.arguments) || !compute_bounds(definition))
    return false;
  definition.find_basic_type();
  type->in_use = true;
  *result = type.release()->handle;
  return true;
} catch (const std::exception &) {
  return false;
}

TypeDefinition::Ref committed_lazy_type(MPI_Datatype handle) {
  LazyType *type = find_lazy(handle);
  return type != nullptr && type->committed.load() ? type->share() : nullptr;
}

int free_lazy_type(MPI_Datatype *handle) {
  LazyType *type = find_lazy(*handle);
  if (type == nullptr)
    return mpich.Type_free(handle);
  if (const MPI_Datatype native = type->native.load(); native != MPI_DATATYPE_NULL) {
    set_lazy_type_of(native, nullptr);
    MPI_Datatype copy = native;
    if (const int code = mpich.Type_free(&copy); code != MPI_SUCCESS) {
      set_lazy_type_of(native, type);
      return code;
    }
    type->native.store(MPI_DATATYPE_NULL);
  }
  give_back(type);
  *handle = MPI_DATATYPE_NULL;
  return MPI_SUCCESS;
}

MPI_Datatype materialize(MPI_Datatype lazy) noexcept try {
  LazyType *type = find_lazy(lazy);
  if (type == nullptr)
    return lazy;
  MPI_Datatype native = type->native.load();
  if (native != MPI_DATATYPE_NULL)
    return native;
  const MpichErrorsReturn quietly;
  MPI_Datatype made = Materializer().make(*type->definition, type->committed.load());
  set_lazy_type_of(made, type);
  if (type->native.compare_exchange_strong(native, made))
    return made;
  set_lazy_type_of(made, nullptr);
  mpich.Type_free(&made);
  return native;
} catch (const std::exception &) {
  fatal("cannot make datatype %#x in MPICH: %s", lazy, current_error().what());
}

MPI_Datatype user_type(MPI_Datatype native) {
  const LazyType *type = lazy_types_by_native.get(type_slot(native));
  return type != nullptr ? type->handle : native;
}

NativeTypes::NativeTypes(const MPI_Datatype *types, MPI_Count count) : given_(types) {
  if (types == nullptr || count <= 0 || std::none_of(types, types + count, is_lazy_type))
    return;
  copy_.resize(count);
  std::transform(types, types + count, copy_.begin(), native_type);
}

NativeTypes::NativeTypes(const MPI_Datatype *types, MPI_Comm comm, Peers peers)
    : NativeTypes(types, lazy_types_made.load() != 0 ? count_peers(comm, peers) : 0) {}

int forward::Type_commit(MPI_Datatype *datatype) {
  LazyType *type = datatype != nullptr ? find_lazy(*datatype) : nullptr;
  if (type == nullptr)
    return mpich.Type_commit.bare(datatype);
  type->committed.store(true, std::memory_order_relaxed);
  MPI_Datatype native = type->native.load();
  return native != MPI_DATATYPE_NULL ? mpich.Type_commit.bare(&native) : MPI_SUCCESS;
}

int forward::Type_size(MPI_Datatype datatype, int *size) {
  const LazyType *type = find_lazy(datatype);
  if (type == nullptr || size == nullptr)
    return mpich.Type_size.bare(datatype, size);
  IntegerResult(size).set(type->definition->size, "size");
  return MPI_SUCCESS;
}

int forward::Type_get_extent(MPI_Datatype datatype, MPI_Aint *lb, MPI_Aint *extent) {
  const LazyType *type = find_lazy(datatype);
  if (type == nullptr || lb == nullptr || extent == nullptr)
    return mpich.Type_get_extent.bare(datatype, lb, extent);
  *lb = type->definition->lower_bound;
  *extent = type->definition->extent;
  return MPI_SUCCESS;
}

int forward::Type_get_true_extent(MPI_Datatype datatype, MPI_Aint *true_lb, MPI_Aint *true_extent) {
  const LazyType *type = find_lazy(datatype);
  if (type == nullptr || true_lb == nullptr || true_extent == nullptr)
    return mpich.Type_get_true_extent.bare(datatype, true_lb, true_extent);
  *true_lb = type->definition->true_lower_bound;
  *true_extent = type->definition->true_extent;
  return MPI_SUCCESS;
}

int forward::Get_count(const MPI_Status *status, MPI_Datatype datatype, int *count) {
  const LazyType *type = find_lazy(datatype);
  if (type == nullptr || status == nullptr || status == MPI_STATUS_IGNORE || count == nullptr)
    return mpich.Get_count.bare(status, datatype, count);
  const auto bytes = static_cast<MPI_Count>(bytes_in(*status));
  const MPI_Count size = type->definition->size;
  IntegerResult(count).set(bytes % size == 0 ? bytes / size : MPI_UNDEFINED, "count");
  return MPI_SUCCESS;
}

} // namespace weft::host
