#include "runtime/region.h"

#include "base/machine.h"
#include "p2p/progress.h"
#include "progress/wait_loop.h"
#include "runtime/failures.h"
#include "runtime/layout.h"
#include "runtime/thread_names.h"

namespace weft {
namespace {

// A request that nobody waited for may still be about to complete.
constexpr Nanoseconds grace = 100 * millisecond;

// A store would take the line from every thread that reads it.
template <class Field, class Value> void store_if_changed(Field &field, Value value) {
  if (field != value)
    field = value;
}

// Empty if there is none.
std::string find_incomplete_request(Member &member) {
  std::string found;
  member.for_each_endpoint([&](Endpoint &endpoint) {
    const ObjectSection section(endpoint.lock);
    RequestPool &requests = endpoint.requests;
    requests.collect_abandoned();
    if (const UserRequest *request = requests.taken() != 0 ? requests.find_incomplete() : nullptr)
      found = describe(*request);
    else if (endpoint.has_unfinished_work())
      endpoint.entrust_to_progress_thread();
  });
  return found;
}

[[gnu::noinline]] void check_requests(const Parent &parent) {
  const auto team = std::span(parent.members).first(parent.team_size);
  Nanoseconds deadline = 0;
  Backoff backoff;
  for (Member *member : team)
    for (std::string request; !(request = find_incomplete_request(*member)).empty();
         backoff.pause()) {
      if (deadline == 0)
        deadline = now() + grace;
      if (now() > deadline)
        fatal("rank %d: the region at %s ends, but a request is still incomplete: %s; wait for it "
              "or cancel it inside the region",
              member->team->rank, parent.where, request.c_str());
      for (Member *other : team)
        other->for_each_endpoint([](Endpoint &endpoint) { progress(endpoint); });
    }
}

} // namespace

void open_region(Parent &parent, int team_size, const RegionRequest &request) {
  expect_ranks(team_size);
  store_if_changed(parent.where, request.where);
  store_if_changed(parent.activation, request.activation);
  store_if_changed(parent.alias, request.alias);
  store_if_changed(parent.opener,
                   request.activation == Activation::Clause ? current_member() : nullptr);
  store_if_changed(parent.layout, &agree_on_layout(parent, team_size, request.uniform));
}

Member &enter_region(Parent &parent, int thread_num, Member *outer, bool shared) {
  Member &member = *parent.members[thread_num];
  if (!shared)
    member.lock.keep();
  const ObjectSection section(member.lock);
  Comm *const known = parent.layout->comms[thread_num].get();
  Comm &team = known != nullptr ? *known : join_layout(member, *parent.layout);
  member.shared.store(shared, std::memory_order_relaxed);
  member.is_in_region.store(true, std::memory_order_relaxed);
  member.team = &team;
  member.alias = parent.alias;
  member.outer.store(outer, std::memory_order_relaxed);
  const bool has_own_self =
      parent.activation == Activation::Clause || parent.activation == Activation::Program;
  member.self_owner = has_own_self ? &member : outer != nullptr ? outer->self_owner : nullptr;
  member.is_stacked = false;
  member.seat = nullptr;
  store_if_changed(team.handle, parent.alias != MPI_COMM_NULL ? parent.alias : parent.team_handle);
  store_if_changed(member.address.place, team.peers[team.rank].place);
  if (!std::exchange(member.has_moved_memory, true)) {
    member.main.inbox.move_here();
    move_memory_here(&member, sizeof member);
    provide_signal_stack();
  }
  if (outer == nullptr)
    name_thread(team.rank);
  lingering = {};
  if (region_observer != nullptr && !shared) [[unlikely]]
    region_observer->on_enter(member);
  return member;
}

void leave_region(Member &member) {
  {
    const ObjectSection section(member.lock);
    // Its tasks may yet start requests.
    if (member.main.requests.taken() != 0 || member.main.has_unfinished_work() ||
        member.is_shared() || member.has_thread_endpoints()) {
      store_if_changed(member.home.may_have_requests, true);
      lingering.has_work = true;
    }
  }
  member.is_in_region.store(false, std::memory_order_relaxed);
  member.lock.stop_keeping();
}

void close_region(Parent &parent) {
  if (region_observer != nullptr) [[unlikely]]
    for (Member *member : std::span(parent.members).first(parent.team_size))
      region_observer->on_close(*member);
  if (parent.may_have_requests.load(std::memory_order_relaxed)) {
    check_requests(parent);
    parent.may_have_requests.store(false, std::memory_order_relaxed);
  }
}

} // namespace weft
