#include "diagnostics/call_profile.h"

#include "base/backtrace.h"
#include "p2p/wait.h"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>

namespace weft {
namespace {

// The return address may lie in a language binding, and a backtrace costs a few microseconds. So
// one is taken whenever so much time has gathered at that address, and is charged with it.
constexpr Nanoseconds sampling_interval = 200 * microsecond;
// Enough to get past Weft and a binding, and few enough to keep the table small.
constexpr std::size_t sampled_frames = 10;

struct Cost {
  Nanoseconds time = 0;
  std::uint64_t calls = 0;
};

struct ReturnAddress {
  Cost unsampled;
  Cost *last_sample = nullptr;

  void settle() {
    last_sample->time += std::exchange(unsampled.time, 0);
    last_sample->calls += std::exchange(unsampled.calls, 0);
  }
};

struct ThreadProfile {
  std::mutex mutex;
  std::map<std::pair<const char *, const void *>, ReturnAddress> addresses;
  std::map<std::pair<const char *, Backtrace>, Cost> samples;
};

struct Profiles {
  std::mutex mutex;
  std::deque<ThreadProfile> of_threads;
};

// Never destroyed: ranks may call MPI while the program exits.
Profiles &profiles = *new Profiles;

ThreadProfile &own_profile() {
  static WEFT_THREAD_LOCAL ThreadProfile *own = nullptr;
  if (own == nullptr) {
    const std::lock_guard guard(profiles.mutex);
    own = &profiles.of_threads.emplace_back();
  }
  return *own;
}

} // namespace

void CallTimer::record(const char *call, Nanoseconds start) {
  if (settings.stats != StatsFormat::Table)
    return;
  const Nanoseconds time = now() - start;
  ThreadProfile &own = own_profile();
  const std::lock_guard guard(own.mutex);
  ReturnAddress &address = own.addresses[{call, current_caller}];
  address.unsampled.time += time;
  ++address.unsampled.calls;
  if (address.last_sample != nullptr && address.unsampled.time < sampling_interval)
    return;
  Backtrace backtrace = Backtrace::here();
  std::ranges::fill(std::span(backtrace.addresses).subspan(sampled_frames), 0);
  address.last_sample = &own.samples[{call, backtrace}];
  address.settle();
}

std::vector<CallCost> call_costs() {
  std::vector<CallCost> costs;
  std::vector<Backtrace> backtraces;
  const std::lock_guard guard(profiles.mutex);
  for (ThreadProfile &profile : profiles.of_threads) {
    const std::lock_guard own_guard(profile.mutex);
    for (auto &[key, address] : profile.addresses)
      address.settle();
    for (const auto &[key, cost] : profile.samples) {
      costs.push_back({key.first, "", cost.time, cost.calls});
      backtraces.push_back(key.second);
    }
  }
  std::vector<std::string> places = source_places_of(backtraces);
  for (std::size_t index = 0; index < costs.size(); ++index)
    costs[index].place = std::move(places[index]);
  return costs;
}

} // namespace weft
