// What the ranks of a file share: its shared pointer, and the locks of atomic mode where the file
// system has none that reach every node. Both live in the process of rank 0, whose service endpoint
// answers for them, so they need neither a file nor the attention of that rank.
#pragma once

#include "comm/comm.h"
#include "io/storage.h"

namespace weft::io {

// Each rank has one. Any thread of the rank may call anything.
class Coordinator {
public:
  // One for each process. Only that of rank 0's is used.
  struct Home {
    std::atomic<Offset> pointer = 0; // in etypes
    std::atomic<bool> closed = false;
  };
  struct Question;

  // `comm` is the file's own. That of rank 0 must last until no rank has a question left.
  Coordinator(Comm &comm, std::shared_ptr<Home> home) : comm_(comm), home_(std::move(home)) {}
  ~Coordinator();
  Coordinator(const Coordinator &) = delete;
  Coordinator &operator=(const Coordinator &) = delete;

  // Returns the value from before.
  Offset advance_pointer(Offset etypes);

  // These two are for rank 0 alone. Locks, and the ranks of other processes, need the service.
  void set_pointer(Offset value) { home_->pointer = value; }
  void serve();

  // Locks are granted in the order in which they were asked for.
  class Lock {
  public:
    Lock(Coordinator &coordinator, Range range, Storage::Lock::Kind kind);
    ~Lock();
    Lock(const Lock &) = delete;
    Lock &operator=(const Lock &) = delete;

  private:
    Coordinator &coordinator_;
    Offset ticket_;
  };

private:
  Offset ask(Question question);

  Comm &comm_;
  std::shared_ptr<Home> home_;
  std::atomic<unsigned> questions_ = 0;
  bool serves_ = false;
};

} // namespace weft::io
