// Error codes, which are the library's. Any thread may call anything.
#pragma once

#include "base/error.h"

#include <mpi.h>

namespace weft::host {

std::string error_text(int code);
int error_class_of(int code);

// A code of the given class for which MPI_Error_string gives `text`.
int make_error_code(int error_class, const char *call, const char *text);

// Hands such a code to the handler for errors without an object, and returns it.
int raise_error(int error_class, const char *call, const std::string &text);

// What the library says about a failed call of its own.
struct Failure {
  std::string call;
  std::string cause;
};
Failure explain_failure(int code);

// An error that has been through its handler, and only has to be returned.
class HandledError : public Error {
public:
  explicit HandledError(int code) : Error(code, error_text(code)) {}
};

// For what the library returns about one of the user's objects. It has called the handler itself.
inline void pass_on(int code) {
  if (code != MPI_SUCCESS)
    throw HandledError(code);
}

} // namespace weft::host
