// A file's shared pointer, in etypes. It lives in the process of rank 0, whose ranks reach it
// directly. The others ask that process's service endpoint, so no file is needed for it.
#pragma once

#include "comm/comm.h"
#include "io/storage.h"

namespace weft::io {

struct PointerHome {
  std::atomic<Offset> value = 0;
  std::atomic<bool> closed = false;
};

class SharedPointer {
public:
  // `home` is null in the other processes. `comm` is the file's own.
  SharedPointer(Comm &comm, std::shared_ptr<PointerHome> home)
      : comm_(comm), home_(std::move(home)) {}

  // Returns the value from before. Any thread of the rank.
  Offset fetch_add(Offset etypes) const;

  // For rank 0 alone.
  void set(Offset value) const { home_->value = value; }
  void serve_other_processes() const;
  void stop_serving() const;

private:
  Comm &comm_;
  std::shared_ptr<PointerHome> home_;
};

} // namespace weft::io
