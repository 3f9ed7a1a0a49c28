#include "host/errors.h"

#include "host/mpich.h"

#include <array>

namespace weft::host {

std::string error_text(int code) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  call_serialized(mpich.Error_string, code, text.data(), &length);
  return text.data();
}

int error_class_of(int code) {
  int error_class = MPI_ERR_UNKNOWN;
  mpich.Error_class(code, &error_class);
  return error_class;
}

int make_error_code(int error_class, const char *call, const char *text) {
  // Exported for MPICH's I/O layer. Unlike MPI_Add_error_code, it uses up nothing.
  using Create = int (*)(int, int, const char *, int, int, const char *, const char *, ...);
  static const auto create = reinterpret_cast<Create>(find_in_mpich("MPIR_Err_create_code"));
  if (create == nullptr || error_class > MPICH_ERR_LAST_CLASS || error_class < 0 ||
      error_class == MPI_ERR_IN_STATUS)
    return error_class;
  return create(MPI_SUCCESS, 0, call, 0, error_class, "**other", "%s", text);
}

// MPICH's text is a summary and then a stack of "place: message" lines, in which the first names
// the call and the last the cause.
Failure explain_failure(int code) {
  const std::string text = error_text(code);
  const std::size_t stack = text.find(", error stack:\n");
  const std::size_t call = text.find(": MPI", stack);
  if (stack == std::string::npos)
    return {"MPI", text};
  // A code from make_error_code has one line, whose place is the call.
  if (const std::size_t place = text.find("\nMPI_", stack); call == std::string::npos)
    return {place != std::string::npos ? text.substr(place + 1, text.find('(', place) - place - 1)
                                       : "MPI",
            text.substr(std::min(text.size() - 2, text.find(": ", stack + 14)) + 2)};
  const std::size_t cause = text.find(": ", text.rfind('\n'));
  return {text.substr(call + 2, text.find_first_of("( \n", call + 2) - call - 2),
          cause != std::string::npos ? text.substr(cause + 2) : text.substr(0, stack)};
}

} // namespace weft::host
