#include "openmp/on_demand.h"

#include "openmp/hooks.h"
#include "p2p/progress.h"
#include "runtime/region.h"

namespace weft {
namespace {

// Guards the teams' lists of parents, and the seats.
std::mutex joining;
constinit std::atomic<std::uint64_t> entries_made = 0;

template <class Condition>
Parent *find_in_team(const kmp_hooks_position_t &position, Condition is) {
  auto *parent = static_cast<Parent *>(std::atomic_ref(*position.team).load());
  while (parent != nullptr && !is(*parent))
    parent = parent->next_in_team;
  return parent;
}

bool is_in_team(const kmp_hooks_position_t &position, const Parent &wanted) {
  return find_in_team(position, [&](const Parent &each) { return &each == &wanted; }) != nullptr;
}

void add_to_team(const kmp_hooks_position_t &position, Parent &parent) {
  if (Parent *last =
          find_in_team(position, [](auto &each) { return each.next_in_team == nullptr; }))
    last->next_in_team = &parent;
  else
    std::atomic_ref(*position.team).store(&parent);
}

Member &join(Parent &parent, const kmp_hooks_position_t &position) {
  // Another thread of the team may still be agreeing on the layout.
  std::uint64_t entry = 0;
  for (Backoff backoff; (entry = parent.open_entry.load()) == 0; backoff.pause()) {
    const CallPause pause;
    if (current_messenger != nullptr)
      progress(current_messenger->main);
  }
  const CallPause pause;
  const std::lock_guard guard(joining);
  Member &member = *parent.members[position.thread_num];
  // One of the rank's tasks may have been first.
  if (member.joined_entry.exchange(entry) != entry) {
    const bool shared = position.seat_is_shared != 0;
    auto *const outer = static_cast<Member *>(std::atomic_ref(*position.seat).load());
    enter_region(parent, position.thread_num,
                 outer != nullptr ? outer : static_cast<Member *>(joined_rank), shared);
    if (shared)
      parent.may_have_requests = true;
    take_seat(member, position);
  }
  openmp->refresh_context();
  return member;
}

[[noreturn]] void fail_outside_region() {
  fail(MPI_ERR_COMM, "a thread communicator is used outside its region; it is valid only inside a "
                     "parallel region over the same parent");
}

} // namespace

void take_seat(Member &member, const kmp_hooks_position_t &position) {
  const Member *outer = member.outer_member();
  member.seat = position.seat;
  member.is_stacked =
      outer != nullptr && (outer->seat == position.seat || is_in_team(position, outer->home));
  std::atomic_ref(*position.seat).store(&member);
}

MPI_Comm team_comm() {
  for (const Member *member = current_member(); member != nullptr; member = member->outer_member())
    if (member->home.activation == Activation::Clause || member->parent == MPI_COMM_WORLD)
      return member->team_handle;
  return team_comm_over(MPI_COMM_WORLD);
}

MPI_Comm team_comm_over(MPI_Comm handle) {
  MPI_Comm comm = handle;
  const Comm *outer = find_comm(comm);
  const auto is_wanted = [&](const Parent &parent) {
    return outer != nullptr ? parent.outer_comm == outer : parent.comm == comm;
  };
  for (const Member *member = current_member(); member != nullptr; member = member->outer_member())
    if (is_wanted(member->home))
      return member->team_handle;

  kmp_hooks_position_t position{};
  if (openmp->position(&position) == 0)
    fail(MPI_ERR_COMM, "called outside a parallel region");
  if (outer != nullptr && is_in_team(position, static_cast<Member &>(outer->owner).home)) {
    if (outer != outer->owner.team)
      fail(MPI_ERR_COMM, "the parent was derived from this same team's communicator");
    return outer->owner.team_handle;
  }

  Parent *parent = nullptr;
  bool opens = false;
  {
    const CallPause pause;
    const std::lock_guard guard(joining);
    parent = find_in_team(position, is_wanted);
    opens = parent == nullptr;
    if (opens)
      add_to_team(position, *(parent = &Parent::claim(handle)));
  }
  if (opens) {
    open_region(*parent, position.team_size,
                {Activation::OnDemand, MPI_COMM_NULL, false, "the call of ompx_mpi_comm"});
    parent->open_entry = ++entries_made;
  }
  return join(*parent, position).team_handle;
}

Comm *enter_team_by_handle(MPI_Comm team_handle) {
  Parent *parent = Parent::of_team_handle(team_handle);
  if (parent == nullptr)
    fail(MPI_ERR_COMM, "%#x is not a communicator, or its parent has been freed", team_handle);
  if (parent->activation == Activation::Threadcomm)
    fail(MPI_ERR_COMM, "the thread communicator is not active on this thread; use it inside a "
                       "region, between MPIX_Threadcomm_start and MPIX_Threadcomm_finish");
  kmp_hooks_position_t position{};
  if (openmp->position(&position) == 0 || !is_in_team(position, *parent))
    fail_outside_region();
  return join(*parent, position).team;
}

} // namespace weft
