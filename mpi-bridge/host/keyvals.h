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

// Lets a communicator or a derived datatype carry a pointer, which its duplicates do not inherit.
class ObjectTag {
public:
  // `on_free` gets the pointer when its object is destroyed, and returns an error code.
  ObjectTag(ObjectKind kind, int (*on_free)(void *pointer));

  // Both throw for a bad handle. The second gives null if none was set.
  void set(int handle, void *pointer) const;
  void *get(int handle) const;

private:
  ObjectKind kind_;
  int keyval_;
};

// Whether all programs share the type's handle, as they do MPI_INT and MPI_DOUBLE_INT.
bool is_predefined_type(MPI_Datatype type);
// Without its attributes.
MPI_Datatype duplicate_type(MPI_Datatype type);

// MPI_Finalize begins with this, while all of MPI still works: it deletes the attributes that the
// user has set on the process's MPI_COMM_SELF, the newest first, and then those on MPI_COMM_WORLD.
// MPICH would do so only after it has turned its locks off. Throws if a callback fails.
void delete_final_attributes();

} // namespace weft::host
