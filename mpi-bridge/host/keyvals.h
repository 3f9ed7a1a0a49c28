// Keyvals, which are the library's, so that one serves process-level objects too. Any thread may
// call anything.
#pragma once

#include "host/object_kind.h"

#include <mpi.h>
#include <optional>

namespace weft::host {

// MPICH's bindings for other languages give a keyval these, which call the user's functions in that
// language's way. `form` is 0 for a value that was set from C.
struct KeyvalProxies {
  int (*copy)(MPI_Comm_copy_attr_function *, int handle, int keyval, void *state, int form,
              void *value, void **copy, int *keep) = nullptr;
  int (*remove)(MPI_Comm_delete_attr_function *, int handle, int keyval, int form, void *value,
                void *state) = nullptr;
};

struct KeyvalCallbacks {
  MPI_Comm_copy_attr_function *copy;
  MPI_Comm_delete_attr_function *remove;
  void *state;
  KeyvalProxies proxies{};
};

// Fortran's number for a predefined keyval is C's, which is odd, plus one.
constexpr int predefined_keyval_in_c(int keyval) { return (keyval - 1) | 1; }

// The library's own C functions reach the bindings' entry points too, with this form.
inline constexpr int c_form = 0;

// What those bindings call for the library's own objects.
void set_proxies(int keyval, KeyvalProxies proxies);
int get_attribute_as(int form, ObjectKind kind, int handle, int keyval, void *value, int *found);
int set_attribute_as(int form, ObjectKind kind, int handle, int keyval, void *value);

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
