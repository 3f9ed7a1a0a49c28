// Attributes and names of datatypes.

#include "comm/type_attributes.h"

#include "api/comm_arguments.h"
#include "comm/program.h"

#include <cstring>

namespace weft::api {

int Type_set_attr(MPI_Datatype datatype, int type_keyval, void *attribute_val) {
  attributes_of_type(datatype).set(datatype, type_keyval, attribute_val);
  return MPI_SUCCESS;
}

int Type_get_attr(MPI_Datatype datatype, int type_keyval, void *attribute_val, int *flag) {
  give_attribute(attributes_of_type(datatype).get(type_keyval), attribute_val, flag);
  return MPI_SUCCESS;
}

int Type_delete_attr(MPI_Datatype datatype, int type_keyval) {
  attributes_of_type(datatype).remove(datatype, type_keyval);
  return MPI_SUCCESS;
}

int Type_dup(MPI_Datatype oldtype, MPI_Datatype *newtype) {
  MPI_Datatype &result = required(newtype, "newtype");
  const Attributes *originals = find_type_attributes(oldtype);
  if (originals == nullptr)
    return pass_to_host;
  MPI_Datatype copy = host::duplicate_type(oldtype);
  try {
    originals->copy_to(attributes_of_type(copy), oldtype);
  } catch (const Error &) {
    attributes_of_type(copy).discard_all(copy);
    Type_free(&copy);
    result = MPI_DATATYPE_NULL;
    throw;
  }
  result = copy;
  return MPI_SUCCESS;
}

int Type_set_name(MPI_Datatype datatype, const char *type_name) {
  Program *program = own_program();
  if (program == nullptr || type_name == nullptr || !host::is_predefined_type(datatype))
    return pass_to_host;
  const ObjectSection section(program->lock);
  program->type_names[datatype].assign(type_name, strnlen(type_name, MPI_MAX_OBJECT_NAME - 1));
  return MPI_SUCCESS;
}

int Type_get_name(MPI_Datatype datatype, char *type_name, int *resultlen) {
  Program *program = own_program();
  if (program == nullptr)
    return pass_to_host;
  const ObjectSection section(program->lock);
  const auto found = program->type_names.find(datatype);
  if (found == program->type_names.end())
    return pass_to_host;
  const std::string &name = found->second;
  required(resultlen, "resultlen") = static_cast<int>(name.size());
  std::memcpy(&required(type_name, "type_name"), name.c_str(), name.size() + 1);
  return MPI_SUCCESS;
}

} // namespace weft::api
