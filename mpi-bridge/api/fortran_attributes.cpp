// MPICH's Fortran bindings reach attributes through functions of their own, since Fortran stores
// integers where C stores pointers. All of their other calls are those of the C interface.

#include "api/comm_arguments.h"
#include "api/forwarded_calls.h"
#include "comm/type_attributes.h"
#include "rma/window.h"

namespace weft::api {
namespace {

// C gets a pointer to a predefined attribute's value, and Fortran the value.
template <class Integer> void follow_pointer(void *result, int flag) {
  if (flag != 0)
    *static_cast<MPI_Aint *>(result) = **static_cast<Integer **>(result);
}

} // namespace

WEFT_EXPORT void MPII_Keyval_set_proxy(int keyval, decltype(host::KeyvalProxies::copy) copy,
                                       decltype(host::KeyvalProxies::remove) remove) {
  host::set_proxies(keyval, {copy, remove});
  set_keyval_proxies(keyval, {copy, remove});
}

WEFT_EXPORT int MPII_Comm_get_attr(MPI_Comm handle, int keyval, void *value, int *flag, int form) {
  if (form == host::c_form)
    return host::get_attribute_as(form, ObjectKind::Communicator, handle, keyval, value, flag);
  return enter("MPI_Comm_get_attr", handle, [&] {
    Comm *comm = find_comm(handle);
    if (comm == nullptr)
      return host::get_attribute_as(form, ObjectKind::Communicator, handle, keyval, value, flag);
    if (is_predefined_keyval(keyval)) {
      Comm_get_attr(*comm, host::predefined_keyval_in_c(keyval), value, flag);
      follow_pointer<int>(value, *flag);
    } else {
      give_attribute(comm->attributes.get(keyval, Language::Fortran), value, flag);
    }
    return MPI_SUCCESS;
  });
}

WEFT_EXPORT int MPII_Comm_set_attr(MPI_Comm handle, int keyval, void *value, int form) {
  if (form == host::c_form)
    return host::set_attribute_as(form, ObjectKind::Communicator, handle, keyval, value);
  return enter("MPI_Comm_set_attr", handle, [&] {
    if (Comm *comm = find_comm(handle)) {
      comm->attributes.set(comm->handle, keyval, value, Language::Fortran);
      return MPI_SUCCESS;
    }
    const HiddenRank hidden;
    return host::set_attribute_as(form, ObjectKind::Communicator, handle, keyval, value);
  });
}

WEFT_EXPORT int MPII_Win_get_attr(MPI_Win win, int keyval, void *value, int *flag, int form) {
  if (form == host::c_form || !is_weft_handle(win, MPI_WIN_NULL))
    return host::get_attribute_as(form, ObjectKind::Window, win, keyval, value, flag);
  return enter("MPI_Win_get_attr", win, [&] {
    if (!is_predefined_keyval(keyval)) {
      give_attribute(rma::Window::of(win).attributes.get(keyval, Language::Fortran), value, flag);
      return MPI_SUCCESS;
    }
    keyval = host::predefined_keyval_in_c(keyval);
    Win_get_attr(win, keyval, value, flag);
    if (keyval == MPI_WIN_SIZE)
      follow_pointer<MPI_Aint>(value, *flag);
    else if (keyval != MPI_WIN_BASE)
      follow_pointer<int>(value, *flag);
    return MPI_SUCCESS;
  });
}

WEFT_EXPORT int MPII_Win_set_attr(MPI_Win win, int keyval, void *value, int form) {
  if (form == host::c_form || !is_weft_handle(win, MPI_WIN_NULL))
    return host::set_attribute_as(form, ObjectKind::Window, win, keyval, value);
  return enter("MPI_Win_set_attr", win, [&] {
    rma::Window::of(win).attributes.set(win, keyval, value, Language::Fortran);
    return MPI_SUCCESS;
  });
}

WEFT_EXPORT int MPII_Type_get_attr(MPI_Datatype type, int keyval, void *value, int *flag,
                                   int form) {
  if (form == host::c_form)
    return host::get_attribute_as(form, ObjectKind::Datatype, type, keyval, value, flag);
  return enter("MPI_Type_get_attr", 0, [&] {
    give_attribute(attributes_of_type(type).get(keyval, Language::Fortran), value, flag);
    return MPI_SUCCESS;
  });
}

WEFT_EXPORT int MPII_Type_set_attr(MPI_Datatype type, int keyval, void *value, int form) {
  if (form == host::c_form)
    return host::set_attribute_as(form, ObjectKind::Datatype, type, keyval, value);
  return enter("MPI_Type_set_attr", 0, [&] {
    attributes_of_type(type).set(type, keyval, value, Language::Fortran);
    return MPI_SUCCESS;
  });
}

} // namespace weft::api
