// The info keys of a window. Most are only kept for MPI_Win_get_info. One thread at a time.
#pragma once

#include "rma/memory.h"

#include <map>
#include <mpi.h>
#include <string>
#include <string_view>

namespace weft::rma {

class WindowHints {
public:
  WindowHints();

  // Takes over the keys that it knows, if their values are valid.
  void update(MPI_Info info);
  MPI_Info to_info() const;

  bool orders_accumulates() const { return values_.at("accumulate_ordering") != "none"; }
  MemoryRequest request_for(std::size_t size) const;

private:
  std::map<std::string_view, std::string> values_;
};

} // namespace weft::rma
