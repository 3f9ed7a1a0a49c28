// What a rank's threads and tasks were last seen waiting in. A wait renews its note every so often,
// so a rank without a fresh one is running. Any thread may call anything.
#pragma once

#include "base/clock.h"
#include "shm/packet.h"

#include <mutex>
#include <string>
#include <vector>

namespace weft {

struct WaitNote {
  static constexpr Nanoseconds renewal = 100 * millisecond;
  static constexpr Nanoseconds lifetime = 500 * millisecond;

  std::string what;
  Nanoseconds waited = 0;
  // The rest is set only if no task or inner team could make a call in the thread's place.
  bool in_team_barrier = false;
  const char *collective_call = nullptr;
  Context collective = 0;
  std::vector<Address> needed = {}; // by the collective
  Nanoseconds time = now();
};

class WaitNotes {
public:
  struct Snapshot {
    std::vector<WaitNote> waits;
    std::string messages; // that are unmatched, on lines of their own
  };

  void renew(WaitNote note, std::string messages) {
    const std::lock_guard guard(mutex_);
    std::erase_if(last_.waits,
                  [&](const WaitNote &old) { return is_stale(old) || old.what == note.what; });
    if (last_.waits.size() < most_waits)
      last_.waits.push_back(std::move(note));
    last_.messages = std::move(messages);
  }

  Snapshot read() {
    const std::lock_guard guard(mutex_);
    std::erase_if(last_.waits, is_stale);
    return last_;
  }

private:
  static constexpr std::size_t most_waits = 8;

  static bool is_stale(const WaitNote &note) { return now() - note.time > WaitNote::lifetime; }

  std::mutex mutex_;
  Snapshot last_;
};

} // namespace weft
