// Keeps a short write from being undone by somebody who reads and writes back the hole that it lies
// in, through whichever handle. Any thread may call anything.
//
// A filler holds an exclusive lock, and a short write a shared one. That lock takes as long as the
// write. So a job that lies on one node counts its fillings in memory, and a write to a local file
// goes without the lock if none was under way from its start to its end.
#pragma once

#include "io/storage.h"

#include <optional>

namespace weft::io {

// Spans the reading and the writing back.
class HoleFilling {
public:
  HoleFilling();
  ~HoleFilling();
  HoleFilling(const HoleFilling &) = delete;
  HoleFilling &operator=(const HoleFilling &) = delete;

  // How many the job has begun; nothing if one is under way, or they cannot be counted.
  static std::optional<std::uint64_t> count();
};

// `write` may be called twice.
template <class Write> void write_into_holes(const Storage &storage, Range range, Write write) {
  if (const std::optional before = storage.is_local() ? HoleFilling::count() : std::nullopt) {
    write();
    if (HoleFilling::count() == before)
      return;
  }
  const Storage::Lock lock(storage, range, Storage::Lock::Shared, Storage::Lock::GiveUp);
  write();
}

} // namespace weft::io
