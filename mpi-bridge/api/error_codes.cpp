// The error classes, codes and texts that a program adds. They are the process's, unless the caller
// is a rank with a program of its own.

#include "api/entry.h"
#include "comm/program.h"

namespace weft::api {
namespace {

template <class Use> int with_own_errors(Use use) {
  Program *program = own_program();
  if (program == nullptr)
    return pass_to_host;
  const ObjectSection section(program->lock);
  use(program->errors);
  return MPI_SUCCESS;
}

} // namespace

int Add_error_class(int *errorclass) {
  int &result = required(errorclass, "errorclass");
  return with_own_errors([&](host::ErrorTable &errors) { result = errors.add_class(); });
}

int Add_error_code(int errorclass, int *errorcode) {
  int &result = required(errorcode, "errorcode");
  return with_own_errors([&](host::ErrorTable &errors) { result = errors.add_code(errorclass); });
}

int Add_error_string(int errorcode, const char *string) {
  return with_own_errors(
      [&](host::ErrorTable &errors) { errors.set_text(errorcode, &required(string, "string")); });
}

int Remove_error_class(int errorclass) {
  return with_own_errors([&](host::ErrorTable &errors) { errors.remove_class(errorclass); });
}

int Remove_error_code(int errorcode) {
  return with_own_errors([&](host::ErrorTable &errors) { errors.remove_code(errorcode); });
}

int Remove_error_string(int errorcode) {
  return with_own_errors([&](host::ErrorTable &errors) { errors.remove_text(errorcode); });
}

int Error_class(int errorcode, int *errorclass) {
  int &result = required(errorclass, "errorclass");
  std::optional<int> own;
  with_own_errors([&](const host::ErrorTable &errors) { own = errors.class_of(errorcode); });
  if (!own)
    return pass_to_host;
  result = *own;
  return MPI_SUCCESS;
}

int Error_string(int errorcode, char *string, int *resultlen) {
  if (own_program() == nullptr)
    return pass_to_host;
  int &length = required(resultlen, "resultlen");
  length = static_cast<int>(
      error_text_for_caller(errorcode).copy(&required(string, "string"), MPI_MAX_ERROR_STRING - 1));
  string[length] = '\0';
  return MPI_SUCCESS;
}

} // namespace weft::api
