// Lets a thread run both the host's code and a rank's.
//
// Such a thread has a home, which is a thread pointer of the host's C library, and one more for
// each rank that it works for. It changes among them only when it turns to another rank.

#pragma once

#include "loader/interface.h"
#include "loader/thread_pointer.h"

#include <vector>

namespace weft::ranks {

class Thread;

// Makes thread pointers of one C library, for callers that have none of it.
class Spare {
public:
  void set(void *thread_pointer) { thread_pointer_ = thread_pointer; }
  // Runs `body` under the spare thread pointer.
  template <class Body> void use(const Body &body);

private:
  Lock lock_;
  void *thread_pointer_ = nullptr;
};

struct Threads {
  Spare spare;
  Thread *first = nullptr;
  std::vector<Thread *> unused; // homes of its threads that have ended; under the host's Spare
  std::atomic<bool> has_visitors = false;
};

// On the host's first thread, before it starts others. Adds the services for threads.
void prepare_threads(Host &host);

// On the thread that is to be the rank's first.
void take_first_thread(Rank &rank);

// The calling thread's home. Before prepare_threads that is its only thread pointer.
void *home_thread_pointer();

// The thread pointer that the C library gave a thread of this process, or null if it has ended.
void *thread_pointer_of(pid_t thread);

} // namespace weft::ranks
