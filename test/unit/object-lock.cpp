// RUN: %unitxx -O1 -DWEFT_CHECKED %s %{source}/mpi-bridge/base/machine.cpp \
// RUN:   -ffunction-sections -Wl,--gc-sections -o %t
// RUN: %run %t | FileCheck %s
// RUN: not %run %t misuse 2>&1 | FileCheck %s --check-prefix=MISUSE
// CHECK: all hold
// MISUSE: locking.h:{{[0-9]+}}: the assertion `is_mine()` has failed

// NOLINTBEGIN(bugprone-suspicious-include)
#include "base/backoff.cpp"
#include "base/locking.cpp"
// NOLINTEND(bugprone-suspicious-include)

#include "expect.h"

#include <functional>
#include <thread>

using namespace weft;

void weft::fail(int, const char *, ...) { std::abort(); }
void weft::fatal(const char *, ...) { std::abort(); }

static std::function<void()> at_keepers_entry;

void weft_pause_point(const char *) {
  if (const auto action = std::exchange(at_keepers_entry, nullptr))
    action();
}

static bool on_other_thread(const std::function<bool()> &ask) {
  bool answer = false;
  std::jthread([&] { answer = ask(); }).join();
  return answer;
}

static bool is_free(ObjectLock &lock) {
  return on_other_thread(
      [&] { return static_cast<bool>(ObjectSection(lock, std::try_to_lock)); });
}

static bool take_for_now(ObjectLock &lock) {
  return on_other_thread([&] { return lock.try_take_away_for_now(); });
}

static void take_for_good(ObjectLock &lock) {
  std::jthread([&] { lock.take_away_for_good(); }).join();
}

static void use(ObjectLock &lock) { const ObjectSection section(lock); }

// As when a user's operator creates a task.
static void given_up_inside_a_section() {
  ObjectLock lock;
  lock.keep();
  use(lock);
  EXPECT(!is_free(lock));
  {
    const ObjectSection outer(lock);
    {
      const ObjectSection inner(lock);
      EXPECT(lock.stop_keeping());
    }
    EXPECT(!is_free(lock) && !lock.is_kept());
  }
  EXPECT(is_free(lock));
}

static void taken_away() {
  ObjectLock lock;
  lock.keep();
  {
    const ObjectSection section(lock);
    EXPECT(!take_for_now(lock) && !is_free(lock));
  }
  EXPECT(take_for_now(lock) && is_free(lock));
  use(lock);
  EXPECT(!is_free(lock) && ObjectSection(lock, only_if_kept));

  at_keepers_entry = [&] { take_for_good(lock); };
  EXPECT(!ObjectSection(lock, only_if_kept));
  use(lock);
  EXPECT(is_free(lock));
  lock.keep_again();
  EXPECT(is_free(lock));
  lock.keep();
  EXPECT(!is_free(lock));
}

int main(int argc, char **) {
  if (argc > 1)
    ObjectLock().unlock();
  given_up_inside_a_section();
  taken_away();
  puts("all hold");
}
