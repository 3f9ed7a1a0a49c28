// Attributes of thread communicators and their windows. Keyvals are the library's, so that one
// serves process-level objects too; Weft remembers their callbacks.
#pragma once

#include "base/locking.h"
#include "host/keyvals.h"

#include <memory>
#include <mpi.h>
#include <optional>
#include <vector>

namespace weft {

using host::KeyvalCallbacks;

// Records a keyval that the library has just made. Any thread.
void remember_keyval(ObjectKind kind, int keyval, KeyvalCallbacks callbacks);
// The user frees it; the library's is freed with the last attribute. False if it is not a recorded
// one.
bool release_keyval(ObjectKind kind, int keyval);
// Right after the keyval was made.
void set_keyval_proxies(int keyval, host::KeyvalProxies proxies);

// Fortran's attributes are integers. C reads one through a pointer to it.
enum class Language : std::uint8_t { C, Fortran };

struct Keyval;

// One rank's attributes on one object, whose handle the callbacks get. Any thread of the rank may
// call anything. A bad keyval throws MPI_ERR_KEYVAL, and a callback's failure its code.
class Attributes {
public:
  // `lock` is the owning rank's; callbacks run outside it.
  Attributes(ObjectKind kind, ObjectLock &lock) : kind_(kind), lock_(lock) {}

  std::optional<void *> get(int keyval, Language reader = Language::C) const;
  void set(int handle, int keyval, void *value, Language writer = Language::C);
  void remove(int handle, int keyval);
  // The newest first. Stops at a callback that fails.
  void remove_all(int handle);
  // The same for an object that failed to come about: the callbacks' failures are ignored.
  void discard_all(int handle);
  // Runs the copy callbacks for a duplicate of the object `handle`.
  void copy_to(Attributes &duplicate, int handle) const;

private:
  struct Entry {
    Entry(std::shared_ptr<const Keyval> its_key, void *its_value, Language writer);

    Language writer() const { return integer != nullptr ? Language::Fortran : Language::C; }
    void *value_in(Language reader) const;
    // These return what the callback did.
    int call_copy(int handle, void **copy, int *keep) const;
    int call_delete(int handle) const;

    std::shared_ptr<const Keyval> key;
    void *value;
    std::shared_ptr<void *> integer; // a value from Fortran again, at a lasting address
  };

  std::optional<Entry> find(int keyval) const;
  std::optional<Entry> newest() const;

  ObjectKind kind_;
  ObjectLock &lock_;
  std::vector<Entry> entries_; // the oldest first
};

} // namespace weft
