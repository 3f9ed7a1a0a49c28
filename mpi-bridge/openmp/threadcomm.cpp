#include "openmp/threadcomm.h"

#include "host/communicators.h"
#include "openmp/hooks.h"
#include "openmp/on_demand.h"
#include "p2p/wait.h"
#include "runtime/region.h"

namespace weft {
namespace {

Parent &threadcomm_of(MPI_Comm handle) {
  Parent *parent = Parent::of_team_handle(handle);
  if (parent == nullptr || parent->activation != Activation::Threadcomm)
    fail(MPI_ERR_COMM, "%#x is not a communicator from MPIX_Threadcomm_init", handle);
  return *parent;
}

Member *find_started(const Parent &parent) {
  Member *member = current_member();
  while (member != nullptr && &member->home != &parent)
    member = member->outer_member();
  return member;
}

// In a team of the right size, ranks follow the thread numbers; otherwise the order of arrival.
int take_thread_num(Parent &parent, int preferred) {
  for (int tried = 0; tried < parent.team_size; ++tried) {
    const int thread_num = (preferred + tried) % parent.team_size;
    if (parent.members[thread_num]->joined_entry.exchange(1) == 0)
      return thread_num;
  }
  fail(MPI_ERR_COMM, "more threads start it than the %d that MPIX_Threadcomm_init was told of",
       parent.team_size);
}

// Returns when all of the process's threads have come.
void meet(Parent &parent, Member &member) {
  const std::span team = std::span(parent.members).first(parent.team_size);
  const std::uint64_t arrival = parent.arrivals.fetch_add(1);
  const std::uint64_t end = (arrival / team.size() + 1) * team.size();
  if (arrival + 1 != end)
    return wait_until(member.main,
                      [&] { return parent.arrivals.load(std::memory_order_acquire) >= end; });
  for (Member *other : team)
    other->wake();
}

void remove_from_roles(Member &member) {
  for (Member *inner = current_member(); inner != &member; inner = inner->outer_member())
    if (inner->outer_member() == &member) {
      inner->outer = member.outer_member();
      inner->is_stacked = member.is_stacked;
      return;
    }
  if (member.seat != nullptr) {
    std::atomic_ref(*member.seat).store(member.outer_member());
    openmp->refresh_context();
  }
  act_as(member.outer_member());
}

} // namespace

MPI_Comm init_threadcomm(MPI_Comm parent_handle, int threads) {
  if (threads < 1)
    fail(MPI_ERR_ARG, "the number of threads, %d, is less than 1", threads);
  Parent &parent = Parent::claim_duplicate(parent_handle);
  open_region(parent, threads,
              {Activation::Threadcomm, MPI_COMM_NULL, false, "the call of MPIX_Threadcomm_start"});
  for (Member *member : parent.members)
    member->joined_entry = 0;
  // Never back: a thread may still be leaving the last meeting of this parent's previous life.
  parent.arrivals = round_up(parent.arrivals, threads);
  return parent.team_handle;
}

void start_threadcomm(MPI_Comm handle) {
  Parent &parent = threadcomm_of(handle);
  if (find_started(parent) != nullptr)
    fail(MPI_ERR_COMM, "this thread has started it already");
  kmp_hooks_position_t position{};
  const bool in_team = openmp != nullptr && openmp->position(&position) != 0;
  const int thread_num =
      take_thread_num(parent, position.team_size == parent.team_size ? position.thread_num : 0);
  Member &member =
      enter_region(parent, thread_num, current_member(), in_team && position.seat_is_shared != 0);
  if (in_team) {
    take_seat(member, position);
    openmp->refresh_context();
  }
  act_as(&member);
  meet(parent, member);
}

void finish_threadcomm(MPI_Comm handle) {
  Parent &parent = threadcomm_of(handle);
  Member *member = find_started(parent);
  if (member == nullptr)
    fail(MPI_ERR_COMM, "this thread has not started it");
  // As in MPICH, attributes last for one activation.
  member->team->delete_attributes();
  remove_from_roles(*member);
  leave_region(*member);
  // No thread starts again before the meeting has ended.
  member->joined_entry = 0;
  meet(parent, *member);
  if (!parent.may_have_requests.load(std::memory_order_relaxed))
    return;
  // All have read the flag before it is cleared, and none starts again before that.
  meet(parent, *member);
  if (member->thread_num == 0)
    close_region(parent);
  meet(parent, *member);
}

void free_threadcomm(MPI_Comm handle) {
  Parent &parent = threadcomm_of(handle);
  for (const Member *member : std::span(parent.members).first(parent.team_size))
    if (member->joined_entry != 0)
      fail(MPI_ERR_COMM, "rank %d has not called MPIX_Threadcomm_finish", member->team->rank);
  const MPI_Comm duplicate = parent.comm;
  parent.dissolve();
  if (duplicate != MPI_COMM_NULL)
    host::free_duplicate(duplicate);
}

} // namespace weft
