// Making and freeing windows, and what a window tells about itself.

#include "api/comm_arguments.h"
#include "coll/basic.h"
#include "comm/error_handler.h"
#include "comm/group_handle.h"
#include "comm/memory_kinds.h"
#include "host/info.h"
#include "rma/window.h"

namespace weft::api {

using rma::Window;

namespace {

void allocate(int flavor, MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, Comm &comm,
              void *baseptr, MPI_Win *win) {
  void *&base = required(static_cast<void **>(baseptr), "baseptr");
  MPI_Win &handle = required(win, "win");
  const Window &window = Window::create(comm, flavor, nullptr, size, disp_unit, info);
  base = window.self().base;
  handle = window.handle;
}

Window &dynamic_window(MPI_Win win) {
  Window &window = Window::of(win);
  if (window.flavor != MPI_WIN_FLAVOR_DYNAMIC)
    fail(MPI_ERR_RMA_FLAVOR, "the window was not made by MPI_Win_create_dynamic");
  return window;
}

const rma::Target &first_memory(const Window &window) {
  const auto found = std::ranges::find_if(window.targets, &rma::Target::size);
  return found != window.targets.end() ? *found : window.self();
}

std::optional<void *> attribute(Window &window, int keyval) {
  switch (keyval) {
  case MPI_WIN_BASE:
    return window.self().base;
  case MPI_WIN_SIZE:
    return &window.predefined.size;
  case MPI_WIN_DISP_UNIT:
    return &window.predefined.displacement_unit;
  case MPI_WIN_CREATE_FLAVOR:
    return &window.predefined.flavor;
  case MPI_WIN_MODEL:
    return &window.predefined.model;
  default:
    return window.attributes.get(keyval);
  }
}

} // namespace

void Win_create(void *base, MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, Comm &comm,
                MPI_Win *win) {
  MPI_Win &handle = required(win, "win");
  if (size > 0)
    host::require_host_memory(base);
  handle = Window::create(comm, MPI_WIN_FLAVOR_CREATE, base, size, disp_unit, info).handle;
}

void Win_create_dynamic(MPI_Info info, Comm &comm, MPI_Win *win) {
  MPI_Win &handle = required(win, "win");
  handle = Window::create(comm, MPI_WIN_FLAVOR_DYNAMIC, MPI_BOTTOM, 0, 1, info).handle;
}

void Win_allocate(MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, Comm &comm, void *baseptr,
                  MPI_Win *win) {
  allocate(MPI_WIN_FLAVOR_ALLOCATE, size, disp_unit, info, comm, baseptr, win);
}

void Win_allocate_shared(MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, Comm &comm,
                         void *baseptr, MPI_Win *win) {
  allocate(MPI_WIN_FLAVOR_SHARED, size, disp_unit, info, comm, baseptr, win);
}

void Win_free(MPI_Win *win) {
  Window::free(Window::of(*win));
  *win = MPI_WIN_NULL;
}

void Win_attach(MPI_Win win, void *base, MPI_Aint size) {
  Window &window = dynamic_window(win);
  if (size < 0)
    fail(MPI_ERR_SIZE, "size %ld is negative", size);
  if (size > 0)
    host::require_host_memory(base);
  window.exposure.attach(reinterpret_cast<std::uintptr_t>(base), size);
}

void Win_detach(MPI_Win win, const void *base) {
  dynamic_window(win).exposure.detach(reinterpret_cast<std::uintptr_t>(base));
}

void Win_shared_query(MPI_Win win, int rank, MPI_Aint *size, IntegerResult disp_unit,
                      void *baseptr) {
  const Window &window = Window::of(win);
  if (window.flavor == MPI_WIN_FLAVOR_DYNAMIC)
    fail(MPI_ERR_RMA_FLAVOR, "a window from MPI_Win_create_dynamic has no memory to query");
  const rma::Target &target = rank == MPI_PROC_NULL ? first_memory(window) : window.target(rank);
  required(size, "size") = target.is_mapped ? target.size : 0;
  disp_unit.set(target.displacement_unit, "disp_unit");
  required(static_cast<void **>(baseptr), "baseptr") = target.is_mapped ? target.base : nullptr;
}

void Win_get_group(MPI_Win win, MPI_Group *group) {
  MPI_Group &handle = required(group, "group");
  const Comm &comm = *Window::of(win).comm;
  handle = publish_group(comm.group, comm.session);
}

void Win_set_name(MPI_Win win, const char *win_name) {
  Window &window = Window::of(win);
  const std::size_t length = strnlen(&required(win_name, "win_name"), MPI_MAX_OBJECT_NAME - 1);
  const ObjectSection section(window.owner.lock);
  window.name.assign(win_name, length);
}

void Win_get_name(MPI_Win win, char *win_name, int *resultlen) {
  Window &window = Window::of(win);
  const ObjectSection section(window.owner.lock);
  required(resultlen, "resultlen") = static_cast<int>(window.name.size());
  std::memcpy(&required(win_name, "win_name"), window.name.c_str(), window.name.size() + 1);
}

void Win_set_info(MPI_Win win, MPI_Info info) {
  Window &window = Window::of(win);
  {
    const ObjectSection section(window.owner.lock);
    window.hints.update(info);
  }
  coll::barrier(*window.comm); // as in MPICH
}

void Win_get_info(MPI_Win win, MPI_Info *info_used) {
  Window &window = Window::of(win);
  MPI_Info &info = required(info_used, "info_used");
  const ObjectSection section(window.owner.lock);
  info = window.hints.to_info();
  set_info_value(info, memory_kinds_key, memory_kinds_of(*window.comm));
}

void Win_set_attr(MPI_Win win, int win_keyval, void *attribute_val) {
  Window::of(win).attributes.set(win, win_keyval, attribute_val);
}

void Win_get_attr(MPI_Win win, int win_keyval, void *attribute_val, int *flag) {
  give_attribute(attribute(Window::of(win), win_keyval), attribute_val, flag);
}

void Win_delete_attr(MPI_Win win, int win_keyval) {
  Window::of(win).attributes.remove(win, win_keyval);
}

void Win_set_errhandler(MPI_Win win, MPI_Errhandler errhandler) {
  Window::of(win).error_handler = checked_handler(ObjectKind::Window, errhandler);
}

void Win_get_errhandler(MPI_Win win, MPI_Errhandler *errhandler) {
  required(errhandler, "errhandler") = or_fatal(Window::of(win).error_handler);
}

void Win_call_errhandler(MPI_Win win, int errorcode) {
  call_handler({or_fatal(Window::of(win).error_handler), win}, current_call, errorcode);
}

} // namespace weft::api
