// What MPI keeps once for each process. Under --ranks-as-threads each rank runs a program of its
// own, and so has its own.
#pragma once

#include "comm/attributes.h"
#include "host/error_table.h"

#include <map>

namespace weft {

// Any thread may use it under `lock`.
struct Program {
  ObjectLock lock;
  host::ErrorTable errors;
  // Of the predefined datatypes.
  std::map<MPI_Datatype, Attributes> type_attributes;
  std::map<MPI_Datatype, std::string> type_names;
};

// Null unless the calling thread acts for a rank that stands for a process.
Program *own_program();

// What MPI_Error_string gives the calling thread.
std::string error_text_for_caller(int code);

} // namespace weft
