// Keyvals, which are the library's, so that one serves process-level objects too. Any thread may
// call anything.
#pragma once

#include "host/object_kind.h"

#include <mpi.h>
#include <optional>

namespace weft::host {

struct KeyvalCallbacks {
  MPI_Comm_copy_attr_function *copy;
  MPI_Comm_delete_attr_function *remove;
  void *state;
};

int create_keyval(ObjectKind kind, KeyvalCallbacks callbacks);
// The library may then hand the number out again.
void free_keyval(ObjectKind kind, int keyval);

// The process's value of a keyval such as MPI_TAG_UB, if it has one.
std::optional<int> predefined_attribute(int keyval);

// MPI_Finalize begins with this, while all of MPI still works: it deletes the attributes that the
// user has set on the process's MPI_COMM_SELF, the newest first, and then those on MPI_COMM_WORLD.
// MPICH would do so only after it has turned its locks off. Throws if a callback fails.
void delete_final_attributes();

} // namespace weft::host
