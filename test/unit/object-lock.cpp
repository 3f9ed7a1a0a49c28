// RUN: %unitxx -DWEFT_CHECKED %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: not %run %t misuse 2>&1 | FileCheck %s --check-prefix=MISUSE
// CHECK: all hold
// MISUSE: locking.h:{{[0-9]+}}: the assertion `is_mine()` has failed

#include "base/locking.h"

#include "expect.h"

#include <thread>

using namespace weft;

// No thread here ever waits.
void ObjectLock::wait_for_lock() { std::abort(); }

static bool is_free(ObjectLock &lock) {
  bool entered = false;
  std::jthread([&] {
    entered = static_cast<bool>(ObjectSection(lock, std::try_to_lock));
  }).join();
  return entered;
}

int main(int argc, char **) {
  ObjectLock lock;
  if (argc > 1)
    lock.unlock();
  lock.keep();
  {
    const ObjectSection section(lock);
  }
  EXPECT(!is_free(lock));
  // As when a user's operator creates a task.
  {
    const ObjectSection outer(lock);
    {
      const ObjectSection inner(lock);
      EXPECT(lock.stop_keeping());
    }
    EXPECT(!is_free(lock));
  }
  EXPECT(is_free(lock));
  puts("all hold");
}
