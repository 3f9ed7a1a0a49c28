// Gives each of the threads that share a rank an endpoint of its own.
#include "base/machine.h"
#include "p2p/messenger.h"

namespace weft {
namespace {

// A thread that runs the tasks of many ranks would otherwise get an endpoint in each.
constexpr unsigned calls_before_adoption = 16;

// Further threads use the main endpoint. The endpoint of a thread that has ended passes to the next
// thread with the same thread_identity().
std::uint32_t most_thread_endpoints() {
  static const int cpus = usable_cpu_count();
  return std::clamp<std::uint32_t>(2 * cpus, 256, max_team_size);
}

} // namespace

Endpoint &Messenger::find_thread_endpoint() {
  CallerState &caller = caller_;
  if (caller.rank != this)
    caller = {this, nullptr, caller.rank != nullptr ? calls_before_adoption : 0};
  if (caller.calls_to_wait != 0) {
    --caller.calls_to_wait;
    return main;
  }
  const std::uintptr_t me = thread_identity();
  if (!has_thread_endpoints()) {
    std::uintptr_t only = only_caller_.load(std::memory_order_relaxed);
    // Without the progress thread as a stand-in, a sender might never answer a Steering.
    if (only == me || (only == 0 && only_caller_.compare_exchange_strong(only, me)) ||
        !settings.openmp_integration)
      return main;
  }
  for_each_endpoint([&](Endpoint &each) {
    if (each.thread == me)
      caller.endpoint = &each;
  });
  if (caller.endpoint == nullptr)
    caller.endpoint = &make_thread_endpoint();
  return *caller.endpoint;
}

Endpoint &Messenger::make_thread_endpoint() {
  static constinit std::atomic<std::uint32_t> made = 0;
  std::uint32_t index = made.load();
  do
    if (index == most_thread_endpoints())
      return main;
  while (!made.compare_exchange_weak(index, index + 1));
  auto *const endpoint = new Endpoint(*this, first_thread_mailbox + index, counters);
  endpoint->thread = thread_identity();
  endpoint->lock.keep();
  endpoint->lock.share();
  endpoint->announce();
  const ObjectSection section(lock);
  endpoint->next_sibling = main.next_sibling.load(std::memory_order_relaxed);
  main.next_sibling.store(endpoint, std::memory_order_release);
  has_thread_endpoints_.store(true, std::memory_order_relaxed);
  return *endpoint;
}

// The main endpoint's lock comes first, and lets only one thread at a time take the others.
ExclusiveSection::ExclusiveSection(Messenger &rank) : rank_(rank), main_(rank.main.lock) {
  if (rank.exclusive_depth_++ != 0)
    return;
  rank.for_each_endpoint([&](Endpoint &each) {
    if (&each != &rank.main)
      each.lock.lock();
  });
}

ExclusiveSection::~ExclusiveSection() {
  rank_.has_flows.store(!rank_.incoming.is_empty() || !rank_.outgoing.is_empty(),
                        std::memory_order_relaxed);
  rank_.for_each_endpoint([](Endpoint &each) { each.recent = {}; });
  if (--rank_.exclusive_depth_ != 0)
    return;
  rank_.for_each_endpoint([&](Endpoint &each) {
    if (&each != &rank_.main)
      each.lock.unlock();
  });
}

} // namespace weft
