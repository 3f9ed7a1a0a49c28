#include "comm/attributes.h"

#include "base/error.h"
#include "host/handles.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

namespace weft {

struct Keyval {
  ObjectKind kind;
  int number;
  mutable KeyvalCallbacks callbacks;
};

namespace {

using KeyvalRef = std::shared_ptr<const Keyval>;

struct Registry {
  struct Record {
    KeyvalRef users;                   // null once the user has freed it
    std::weak_ptr<const Keyval> alive; // as long as an attribute has it
  };

  std::mutex mutex;
  std::unordered_map<int, Record> records;
};

// Never destroyed: keyvals are still freed while the program exits.
Registry &registry() {
  static auto *const instance = new Registry;
  return *instance;
}

// Only now may the library hand the number out again.
void destroy(const Keyval *key) {
  const int number = key->number;
  {
    const std::lock_guard guard(registry().mutex);
    registry().records.erase(number);
  }
  host::free_keyval(key->kind, number);
  delete key;
}

KeyvalRef find_keyval(int number) {
  const std::lock_guard guard(registry().mutex);
  const auto found = registry().records.find(number);
  return found != registry().records.end() ? found->second.alive.lock() : nullptr;
}

KeyvalRef checked_keyval(ObjectKind kind, int number) {
  if (number == MPI_KEYVAL_INVALID)
    fail(MPI_ERR_KEYVAL, "the keyval is MPI_KEYVAL_INVALID");
  if (is_predefined_keyval(number))
    fail(MPI_ERR_KEYVAL, "keyval %#x is predefined: it can only be read, on its own kind of object",
         number);
  KeyvalRef key = find_keyval(number);
  if (key == nullptr || key->kind != kind)
    fail(MPI_ERR_KEYVAL, "%#x is not a keyval for %s, or has been freed", number, plural_of(kind));
  return key;
}

void check_callback(int code, const char *which, const Keyval &key) {
  if (code != MPI_SUCCESS)
    fail(code, "the %s callback of keyval %#x returned %d", which, key.number, code);
}

} // namespace

void remember_keyval(ObjectKind kind, int keyval, KeyvalCallbacks callbacks) {
  const KeyvalRef key(new Keyval{kind, keyval, callbacks}, destroy);
  const std::lock_guard guard(registry().mutex);
  registry().records[keyval] = {key, key};
}

bool release_keyval(ObjectKind kind, int keyval) {
  const KeyvalRef key = find_keyval(keyval); // outlives the guard, which destroy() takes too
  if (key == nullptr || key->kind != kind)
    return false;
  const std::lock_guard guard(registry().mutex);
  registry().records[keyval].users.reset();
  return true;
}

void set_keyval_proxies(int keyval, host::KeyvalProxies proxies) {
  if (const KeyvalRef key = find_keyval(keyval))
    key->callbacks.proxies = proxies;
}

Attributes::Entry::Entry(KeyvalRef its_key, void *its_value, Language writer)
    : key(std::move(its_key)), value(its_value),
      integer(writer == Language::Fortran ? std::make_shared<void *>(value) : nullptr) {}

void *Attributes::Entry::value_in(Language reader) const {
  return reader == Language::C && integer != nullptr ? static_cast<void *>(integer.get()) : value;
}

int Attributes::Entry::call_copy(int handle, void **copy, int *keep) const {
  const auto &[function, remove, state, proxies] = key->callbacks;
  if (function == nullptr)
    return MPI_SUCCESS;
  const CallPause pause;
  if (proxies.copy != nullptr)
    return proxies.copy(function, handle, key->number, state, static_cast<int>(writer()), value,
                        copy, keep);
  return function(handle, key->number, state, value_in(Language::C), static_cast<void *>(copy),
                  keep);
}

int Attributes::Entry::call_delete(int handle) const {
  const auto &[copy, function, state, proxies] = key->callbacks;
  if (function == nullptr)
    return MPI_SUCCESS;
  const CallPause pause;
  if (proxies.remove != nullptr)
    return proxies.remove(function, handle, key->number, static_cast<int>(writer()), value, state);
  return function(handle, key->number, value_in(Language::C), state);
}

std::optional<Attributes::Entry> Attributes::find(int keyval) const {
  const ObjectSection section(lock_);
  const auto found =
      std::ranges::find(entries_, keyval, [](const Entry &entry) { return entry.key->number; });
  return found != entries_.end() ? std::optional(*found) : std::nullopt;
}

std::optional<Attributes::Entry> Attributes::newest() const {
  const ObjectSection section(lock_);
  return entries_.empty() ? std::nullopt : std::optional(entries_.back());
}

std::optional<void *> Attributes::get(int keyval, Language reader) const {
  {
    // Libraries ask at every call, so a hit leaves the keyval's shared count alone.
    const ObjectSection section(lock_);
    for (const Entry &entry : entries_)
      if (entry.key->number == keyval)
        return entry.value_in(reader);
  }
  checked_keyval(kind_, keyval);
  return std::nullopt;
}

void Attributes::set(int handle, int keyval, void *value, Language writer) {
  KeyvalRef key = checked_keyval(kind_, keyval);
  if (const std::optional<Entry> old = find(keyval))
    check_callback(old->call_delete(handle), "delete", *key);
  const ObjectSection section(lock_);
  const auto found = std::ranges::find(entries_, key, &Entry::key);
  if (found != entries_.end())
    *found = {std::move(key), value, writer};
  else
    entries_.emplace_back(std::move(key), value, writer);
}

void Attributes::remove(int handle, int keyval) {
  const KeyvalRef key = checked_keyval(kind_, keyval);
  if (const std::optional<Entry> old = find(keyval))
    check_callback(old->call_delete(handle), "delete", *key);
  const ObjectSection section(lock_);
  std::erase_if(entries_, [&](const Entry &entry) { return entry.key == key; });
}

void Attributes::remove_all(int handle) {
  // A callback may set and delete others.
  while (const std::optional<Entry> entry = newest())
    remove(handle, entry->key->number);
}

void Attributes::discard_all(int handle) {
  const std::vector<Entry> discarded = std::exchange(entries_, {});
  for (const Entry &entry : std::views::reverse(discarded))
    entry.call_delete(handle);
}

void Attributes::copy_to(Attributes &duplicate, int handle) const {
  const std::vector<Entry> originals = [this] {
    const ObjectSection section(lock_);
    return entries_;
  }();
  for (const Entry &entry : std::views::reverse(originals)) {
    void *copy = nullptr;
    int keep = 0;
    check_callback(entry.call_copy(handle, &copy, &keep), "copy", *entry.key);
    if (keep != 0)
      duplicate.entries_.emplace(duplicate.entries_.begin(), entry.key, copy, entry.writer());
  }
}

} // namespace weft
