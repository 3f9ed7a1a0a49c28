#include "comm/type_attributes.h"

#include "comm/program.h"

namespace weft {
namespace {

// Never destroyed: datatypes are still freed while the program exits.
Program &process_program() {
  static auto *const instance = new Program;
  return *instance;
}

Program &callers_program() {
  Program *own = own_program();
  return own != nullptr ? *own : process_program();
}

// A derived type carries these until the library destroys it.
struct CarriedAttributes {
  MPI_Datatype type;
  Attributes attributes{ObjectKind::Datatype, process_program().lock};
};

int on_type_destroyed(void *pointer) {
  auto *carried = static_cast<CarriedAttributes *>(pointer);
  try {
    carried->attributes.remove_all(carried->type);
  } catch (const Error &error) {
    return error.code();
  }
  delete carried;
  return MPI_SUCCESS;
}

constinit std::atomic<bool> derived_types_have_attributes = false;

const host::ObjectTag &type_tag() {
  static const host::ObjectTag tag(ObjectKind::Datatype, on_type_destroyed);
  return tag;
}

} // namespace

Attributes *find_type_attributes(MPI_Datatype type) {
  if (!host::is_predefined_type(type)) {
    if (!derived_types_have_attributes.load(std::memory_order_acquire))
      return nullptr;
    auto *carried = static_cast<CarriedAttributes *>(type_tag().get(type));
    return carried != nullptr ? &carried->attributes : nullptr;
  }
  Program &program = callers_program();
  const ObjectSection section(program.lock);
  const auto found = program.type_attributes.find(type);
  return found != program.type_attributes.end() ? &found->second : nullptr;
}

Attributes &attributes_of_type(MPI_Datatype type) {
  if (host::is_predefined_type(type)) {
    Program &program = callers_program();
    const ObjectSection section(program.lock);
    return program.type_attributes.try_emplace(type, ObjectKind::Datatype, program.lock)
        .first->second;
  }
  const ObjectSection section(process_program().lock);
  derived_types_have_attributes = true;
  if (Attributes *known = find_type_attributes(type))
    return *known;
  auto carried = std::make_unique<CarriedAttributes>(type);
  type_tag().set(type, carried.get());
  return carried.release()->attributes;
}

void delete_predefined_type_attributes() {
  for (auto &[type, attributes] : callers_program().type_attributes)
    attributes.remove_all(type);
}

} // namespace weft
