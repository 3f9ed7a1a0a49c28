// Which MPI library is loaded. It need not be the one that Weft was built with.
#pragma once

#include <string>
#include <string_view>

namespace weft::host {

struct Library {
  std::string name;    // such as "MPICH", "MVAPICH" or "Intel MPI"
  std::string version; // such as "5.0.2"
  std::string device;  // such as "ch4:ucx"; empty if it does not say

  // `series` is such as "5.0".
  bool is_mpich(const std::string &series) const {
    return name == "MPICH" && (version + '.').starts_with(series + '.');
  }
};

// Also before MPI_Init.
const Library &library();

// Whether the library's constants include `text`, such as that of an assertion.
bool library_holds_text(std::string_view text);

// Whether the user lets a collective take one buffer for both sides, as with MPI_IN_PLACE.
bool allows_aliased_buffers();

} // namespace weft::host
