#include "host/keyvals.h"

#include "base/process.h"
#include "forwarding.h"

#include <algorithm>
#include <vector>

namespace weft::host {
namespace {

// The keyvals that are set on a predefined communicator, the oldest first. Under mpich_tables.
std::vector<int> *keyvals_on(MPI_Comm comm) {
  // Never destroyed: MPI_Finalize may be called while the program exits.
  static auto *const on_self = new std::vector<int>;
  static auto *const on_world = new std::vector<int>;
  return comm == MPI_COMM_SELF ? on_self : comm == MPI_COMM_WORLD ? on_world : nullptr;
}

std::optional<int> take_newest_keyval(MPI_Comm comm) {
  const std::lock_guard guard(mpich_tables);
  std::vector<int> &keyvals = *keyvals_on(comm);
  if (keyvals.empty())
    return std::nullopt;
  const int newest = keyvals.back();
  keyvals.pop_back();
  return newest;
}

bool has_succeeded(int code) { return code == MPI_SUCCESS && deferred_calls == nullptr; }

int note_set_attribute(MPI_Comm comm, int keyval, int code) {
  if (std::vector<int> *keyvals = keyvals_on(comm); keyvals != nullptr && has_succeeded(code)) {
    const std::lock_guard guard(mpich_tables);
    if (std::ranges::count(*keyvals, keyval) == 0)
      keyvals->push_back(keyval);
  }
  return code;
}

// Only a library that has these functions calls Weft's of the same names.
template <class Function> struct ForEachKind {
  explicit ForEachKind(const std::string &suffix)
      : comm(find("MPII_Comm_" + suffix)), window(find("MPII_Win_" + suffix)),
        type(find("MPII_Type_" + suffix)) {}

  Function *operator[](ObjectKind kind) const {
    return kind == ObjectKind::Window ? window : kind == ObjectKind::Datatype ? type : comm;
  }
  static Function *find(const std::string &name) {
    return reinterpret_cast<Function *>(find_in_mpich(name.c_str()));
  }

  Function *comm;
  Function *window;
  Function *type;
};

} // namespace

void set_proxies(int keyval, KeyvalProxies proxies) {
  using Set = void(int, decltype(proxies.copy), decltype(proxies.remove));
  reinterpret_cast<Set *>(find_in_mpich("MPII_Keyval_set_proxy"))(keyval, proxies.copy,
                                                                  proxies.remove);
}

int get_attribute_as(int form, ObjectKind kind, int handle, int keyval, void *value, int *found) {
  static const ForEachKind<int(int, int, void *, int *, int)> get("get_attr");
  const int code = get[kind](handle, keyval, value, found, form);
  return form == c_form ? code : after_call(code);
}

int set_attribute_as(int form, ObjectKind kind, int handle, int keyval, void *value) {
  static const ForEachKind<int(int, int, void *, int)> set("set_attr");
  const int code = set[kind](handle, keyval, value, form);
  return form == c_form ? code : after_call(note_set_attribute(handle, keyval, code));
}

int create_keyval(ObjectKind kind, KeyvalCallbacks callbacks) {
  const auto &create = kind == ObjectKind::Window     ? mpich.Win_create_keyval
                       : kind == ObjectKind::Datatype ? mpich.Type_create_keyval
                                                      : mpich.Comm_create_keyval;
  const MpichErrorsReturn quietly;
  int keyval = MPI_KEYVAL_INVALID;
  check(after_call(
      call_serialized(create, callbacks.copy, callbacks.remove, &keyval, callbacks.state)));
  return keyval;
}

void free_keyval(ObjectKind kind, int keyval) {
  if (process.stage == Stage::Finalized)
    return;
  const auto &free = kind == ObjectKind::Window     ? mpich.Win_free_keyval
                     : kind == ObjectKind::Datatype ? mpich.Type_free_keyval
                                                    : mpich.Comm_free_keyval;
  free(&keyval);
}

std::optional<int> predefined_attribute(int keyval) {
  const MpichErrorsReturn quietly;
  const std::lock_guard guard(mpich_tables); // MPICH rewrites its copy of the values at every call
  int *value = nullptr;
  int found = 0;
  check(mpich.Comm_get_attr(process.self, keyval, static_cast<void *>(&value), &found));
  return found != 0 ? std::optional(*value) : std::nullopt;
}

ObjectTag::ObjectTag(ObjectKind kind, int (*on_free)(void *pointer))
    : kind_(kind), keyval_(create_keyval(
                       kind, {nullptr,
                              [](int /*handle*/, int /*keyval*/, void *pointer, void *function) {
                                return reinterpret_cast<int (*)(void *)>(function)(pointer);
                              },
                              reinterpret_cast<void *>(on_free)})) {}

void ObjectTag::set(int handle, void *pointer) const {
  const MpichErrorsReturn quietly;
  const std::lock_guard guard(mpich_tables);
  check(kind_ == ObjectKind::Datatype ? mpich.Type_set_attr(handle, keyval_, pointer)
                                      : mpich.Comm_set_attr(handle, keyval_, pointer));
}

void *ObjectTag::get(int handle) const {
  const MpichErrorsReturn quietly;
  const std::lock_guard guard(mpich_tables);
  void *pointer = nullptr;
  void *const result = static_cast<void *>(&pointer);
  int found = 0;
  check(kind_ == ObjectKind::Datatype ? mpich.Type_get_attr(handle, keyval_, result, &found)
                                      : mpich.Comm_get_attr(handle, keyval_, result, &found));
  return found != 0 ? pointer : nullptr;
}

bool is_predefined_type(MPI_Datatype type) {
  return (is_host_handle(type, MPI_DATATYPE_NULL) && is_predefined_handle(type)) ||
         type == MPI_FLOAT_INT || type == MPI_DOUBLE_INT || type == MPI_LONG_INT ||
         type == MPI_SHORT_INT || type == MPI_LONG_DOUBLE_INT;
}

MPI_Datatype duplicate_type(MPI_Datatype type) {
  const MpichErrorsReturn quietly;
  MPI_Datatype copy = MPI_DATATYPE_NULL;
  check(mpich.Type_dup(type, &copy));
  return copy;
}

void delete_final_attributes() {
  for (const MPI_Comm comm : {MPI_COMM_SELF, MPI_COMM_WORLD})
    while (const std::optional<int> keyval = take_newest_keyval(comm))
      pass_on(mpich.Comm_delete_attr(comm, *keyval));
}

int forward::Comm_set_attr(MPI_Comm comm, int comm_keyval, void *attribute_val) {
  return note_set_attribute(comm, comm_keyval,
                            mpich.Comm_set_attr.bare(comm, comm_keyval, attribute_val));
}

int forward::Comm_delete_attr(MPI_Comm comm, int comm_keyval) {
  const int code = mpich.Comm_delete_attr.bare(comm, comm_keyval);
  if (std::vector<int> *keyvals = keyvals_on(comm); keyvals != nullptr && has_succeeded(code)) {
    const std::lock_guard guard(mpich_tables);
    std::erase(*keyvals, comm_keyval);
  }
  return code;
}

int forward::Attr_put(MPI_Comm comm, int keyval, void *attribute_val) {
  return Comm_set_attr(comm, keyval, attribute_val);
}

int forward::Attr_delete(MPI_Comm comm, int keyval) { return Comm_delete_attr(comm, keyval); }

} // namespace weft::host
