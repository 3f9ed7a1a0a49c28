// Keyvals, and the attributes of communicators.

#include "api/comm_arguments.h"
#include "comm/program.h"

#include <algorithm>

namespace weft::api {
namespace {

int create_keyval(ObjectKind kind, KeyvalCallbacks callbacks, int *keyval) {
  int &result = required(keyval, "keyval");
  // The user's variable may be shared, and written by another rank before it is read back.
  const int made = host::create_keyval(kind, callbacks);
  remember_keyval(kind, made, callbacks);
  result = made;
  return MPI_SUCCESS;
}

int free_keyval(ObjectKind kind, int *keyval) {
  if (keyval == nullptr || !release_keyval(kind, *keyval))
    return pass_to_host;
  *keyval = MPI_KEYVAL_INVALID;
  return MPI_SUCCESS;
}

// They are the process's, except that the universe is never smaller than the team.
std::optional<void *> predefined_attribute(const Comm &comm, int keyval) {
  const std::optional<int> value = host::predefined_attribute(keyval);
  if (!value)
    return std::nullopt;
  const ObjectSection section(comm.owner.lock);
  int &copy = comm.owner.predefined_attributes[keyval];
  copy = *value;
  if (keyval == MPI_UNIVERSE_SIZE && comm.owner.team != nullptr)
    copy = std::max(copy, comm.owner.team->size);
  if (const Program *program = own_program(); program != nullptr && keyval == MPI_LASTUSEDCODE)
    copy = std::max(copy, program->errors.largest_class());
  return &copy;
}

} // namespace

int Comm_create_keyval(MPI_Comm_copy_attr_function *comm_copy_attr_fn,
                       MPI_Comm_delete_attr_function *comm_delete_attr_fn, int *comm_keyval,
                       void *extra_state) {
  return create_keyval(ObjectKind::Communicator,
                       {comm_copy_attr_fn, comm_delete_attr_fn, extra_state}, comm_keyval);
}

int Win_create_keyval(MPI_Win_copy_attr_function *win_copy_attr_fn,
                      MPI_Win_delete_attr_function *win_delete_attr_fn, int *win_keyval,
                      void *extra_state) {
  return create_keyval(ObjectKind::Window, {win_copy_attr_fn, win_delete_attr_fn, extra_state},
                       win_keyval);
}

int Type_create_keyval(MPI_Type_copy_attr_function *type_copy_attr_fn,
                       MPI_Type_delete_attr_function *type_delete_attr_fn, int *type_keyval,
                       void *extra_state) {
  return create_keyval(ObjectKind::Datatype, {type_copy_attr_fn, type_delete_attr_fn, extra_state},
                       type_keyval);
}

int Type_free_keyval(int *type_keyval) { return free_keyval(ObjectKind::Datatype, type_keyval); }

int Comm_free_keyval(int *comm_keyval) {
  return free_keyval(ObjectKind::Communicator, comm_keyval);
}

int Win_free_keyval(int *win_keyval) { return free_keyval(ObjectKind::Window, win_keyval); }

void Comm_get_attr(Comm &comm, int comm_keyval, void *attribute_val, int *flag) {
  give_attribute(is_predefined_keyval(comm_keyval) ? predefined_attribute(comm, comm_keyval)
                                                   : comm.attributes.get(comm_keyval),
                 attribute_val, flag);
}

void Comm_set_attr(Comm &comm, int comm_keyval, void *attribute_val) {
  comm.attributes.set(comm.handle, comm_keyval, attribute_val);
}

void Comm_delete_attr(Comm &comm, int comm_keyval) {
  comm.attributes.remove(comm.handle, comm_keyval);
}

// The names of MPI-1.

int Keyval_create(MPI_Copy_function *copy_fn, MPI_Delete_function *delete_fn, int *keyval,
                  void *extra_state) {
  return Comm_create_keyval(copy_fn, delete_fn, keyval, extra_state);
}

int Keyval_free(int *keyval) { return Comm_free_keyval(keyval); }

void Attr_get(Comm &comm, int keyval, void *attribute_val, int *flag) {
  Comm_get_attr(comm, keyval, attribute_val, flag);
}

void Attr_put(Comm &comm, int keyval, void *attribute_val) {
  Comm_set_attr(comm, keyval, attribute_val);
}

void Attr_delete(Comm &comm, int keyval) { Comm_delete_attr(comm, keyval); }

} // namespace weft::api
