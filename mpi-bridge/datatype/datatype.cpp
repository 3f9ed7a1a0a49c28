#include "datatype/datatype.h"

namespace weft {
namespace {

// A description stays here after MPI_Type_free, until its handle is seen to mean another type.
// MPI_Type_get_contents hands out copies of a handle, so other threads may still be using it.
constinit SparseArray<Datatype, host::type_slot_limit> described_types;
// Those that are known to be what their handles mean. Only this table is read without the lock.
constinit SparseArray<Datatype, host::type_slot_limit> current_types;

// Guards a slot of both. Ranks that make and free types of their own should not meet here.
std::mutex &lock_of(std::uint32_t slot) {
  struct alignas(2 * cache_line) Stripe : std::mutex {};
  static constinit std::array<Stripe, 61> stripes;
  return stripes[slot % stripes.size()];
}

std::uint8_t element_code(MPI_Datatype basic) {
  const bool matches_others = basic == MPI_BYTE || basic == MPI_PACKED || basic == MPI_2INT;
  return host::is_builtin_type(basic) && !matches_others ? host::builtin_type_number(basic) : 0;
}

} // namespace

Datatype::Datatype(MPI_Datatype its_handle, host::TypeDefinition::Ref definition)
    : handle(its_handle), basic(definition->basic), predefined(definition->is_predefined()),
      element(element_code(basic)), size(definition->size), extent(definition->extent),
      operators(operators_for(predefined ? basic : MPI_DATATYPE_NULL)),
      definition_(std::move(definition)), shapes_(*definition_) {
  one_block = shape().is_block();
  dense = size == 0 || (one_block && size == extent);
  true_lower_bound = shape().origin + shape().low;
  true_extent = shape().high - shape().low;
}

const Datatype &Datatype::operand() {
  static const Datatype *const type = [] {
    auto *const made = new Datatype(MPI_BYTE, byte().definition_);
    made->one_block = made->dense = false;
    made->is_operand = true;
    return made;
  }();
  return *type;
}

const Datatype &Datatype::look_up(MPI_Datatype handle) {
  const Datatype *type = current_types.get(host::type_slot(handle));
  return type != nullptr ? *type : describe(handle);
}

const Datatype &Datatype::look_up_or_byte(MPI_Datatype handle) {
  try {
    return handle != MPI_DATATYPE_NULL ? look_up(handle) : byte();
  } catch (const Error &) {
    return byte();
  }
}

const Datatype &Datatype::describe(MPI_Datatype handle) {
  host::TypeDefinition::Ref definition = host::definition_of(handle);
  if (host::is_builtin_type(handle)) {
    const std::lock_guard guard(lock_of(host::builtin_type_number(handle)));
    std::atomic<const Datatype *> &known = builtin_[host::builtin_type_number(handle)];
    if (known.load() == nullptr)
      known.store(new Datatype(handle, std::move(definition)), std::memory_order_release);
    if (known.load()->handle != handle)
      fail(MPI_ERR_TYPE, "%#x is not a datatype", handle);
    return *known.load();
  }
  // Long definitions are compared and built without the lock.
  const std::uint32_t slot = host::type_slot(handle);
  std::unique_lock guard(lock_of(slot));
  Datatype *former = described_types.get(slot);
  const DatatypeHold while_compared = former != nullptr ? DatatypeHold(*former) : DatatypeHold();
  guard.unlock();
  std::unique_ptr<Datatype> fresh;
  if (former == nullptr || former->definition() != *definition)
    fresh.reset(new Datatype(handle, std::move(definition)));
  guard.lock();
  if (fresh != nullptr && described_types.get(slot) == former) {
    described_types.set(slot, fresh.release());
    if (former != nullptr)
      former->release();
  }
  current_types.set(slot, described_types.get(slot));
  return *described_types.get(slot);
}

int Datatype::free(MPI_Datatype *handle) {
  const std::uint32_t slot = handle != nullptr ? host::type_slot(*handle) : host::type_slot_limit;
  if (described_types.get(slot) == nullptr)
    return host::free_datatype(handle);
  std::unique_lock guard(lock_of(slot));
  Datatype &type = *described_types.get(slot);
  if (type.pins_.load() == 0) {
    if (current_types.get(slot) != nullptr) // other ranks read this line
      current_types.set(slot, nullptr);
    guard.unlock();
    return host::free_datatype(handle);
  }
  const HandlePin until_counted(type);
  guard.unlock();
  type.postponed_frees_.fetch_add(1);
  *handle = MPI_DATATYPE_NULL;
  return MPI_SUCCESS;
}

void Datatype::unpin() const {
  if (pins_.fetch_sub(1) == 1 && postponed_frees_.load() != 0) {
    for (int frees = postponed_frees_.exchange(0); frees > 0; --frees) {
      MPI_Datatype copy = handle;
      free(&copy);
    }
  }
  release();
}

std::string Datatype::name() const {
  const std::string text = host::datatype_name(handle);
  return text.empty() ? "an unnamed datatype" : text;
}

std::string Datatype::element_name(std::uint8_t element) {
  const Datatype *known = builtin_[element].load();
  const std::string text = known != nullptr ? known->name() : host::builtin_type_name(element);
  return text.empty() ? "another type" : text;
}

} // namespace weft
