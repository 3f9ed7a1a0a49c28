#include "openmp/core.h"

#include "base/machine.h"

#include <algorithm>

namespace weft {
namespace {

// Handing a member to another core and back costs about as much as work of this length.
constexpr Nanoseconds shortest_shared_work = 2 * microsecond;
// Each look costs the busy ranks a cache miss.
constexpr Nanoseconds longest_between_looks = 50 * microsecond;
// A loan outlasts a team, so that the next one finds the helper in place.
constexpr Nanoseconds review_interval = millisecond;

// The deeper the part of the machine that holds both, the nearer they are.
int nearness(const Desk &one, const Desk &other) {
  hwloc_topology_t topology = machine_topology();
  const auto unit = [&](const Desk &desk) {
    return hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, desk.unit);
  };
  return unit(one) != nullptr && unit(other) != nullptr
             ? hwloc_get_common_ancestor_obj(topology, unit(one), unit(other))->depth
             : 0;
}

} // namespace

void Core::open() {
  desk_.rank.store(member_.team->rank, std::memory_order_relaxed);
  const std::lock_guard guard(mutex_);
  is_open_ = true;
}

int Core::locate() {
  const int cpu = std::max(sched_getcpu(), 0);
  if (std::exchange(cpu_, cpu) == cpu) [[likely]]
    return cpu;
  if (is_stand_in_machine())
    desk_.unit = place_of_thread(member_.thread_num, member_.home.team_size);
  else if (const hwloc_obj *unit = hwloc_get_pu_obj_by_os_index(machine_topology(), cpu))
    desk_.unit = static_cast<int>(unit->logical_index);
  return cpu;
}

bool Core::offer(Nanoseconds time, Nanoseconds waited) {
  if (time < next_look_)
    return is_lent();
  const std::lock_guard guard(mutex_);
  if (borrower_ != nullptr && !is_loan_useful(time))
    end_loan();
  if (Desk *borrower = borrower_ == nullptr && is_open_ ? choose_borrower(time) : nullptr)
    lend_to(*borrower);
  next_look_ =
      time + (borrower_ != nullptr ? review_interval : std::min(waited / 8, longest_between_looks));
  return borrower_ != nullptr;
}

// Of the ranks that stay with one piece of work for a while, each gets about equally many cores,
// and the nearest.
Desk *Core::choose_borrower(Nanoseconds time) {
  candidates_.clear();
  for (Desk *desk : desks_.all())
    if (desk != &desk_ && desk->wants_core() && desk->is_attended(time))
      candidates_.emplace_back(desk, desk->beat());
  if (candidates_.empty())
    return nullptr;
  for (const Nanoseconds end = now() + shortest_shared_work; now() < end;)
    cpu_relax();

  locate();
  const auto merit = [&](const Desk *desk) {
    return std::pair(-desk->loans, nearness(*desk, desk_));
  };
  Desk *best = nullptr;
  for (const auto &[desk, beat] : candidates_)
    if (desk->beat() == beat && desk->wants_core() &&
        (best == nullptr || merit(desk) > merit(best)))
      best = desk;
  return best;
}

bool Core::is_loan_useful(Nanoseconds time) {
  const bool has_team = borrower_->guests() != 0;
  const unsigned beat = borrower_->beat();
  const bool has_had_team = std::exchange(borrowers_beat_, beat) != beat || has_team;
  return has_had_team && borrower_->is_attended(time) &&
         std::ranges::none_of(desks_.all(), [&](const Desk *other) {
           return other != &desk_ && other != borrower_ && other->wants_core() &&
                  (!has_team || other->loans + 1 < borrower_->loans) && other->is_attended(time);
         });
}

void Core::lend_to(Desk &borrower) {
  // Another lender may have been faster.
  if (int loans = borrower.loans;
      loans >= borrower.guests() || !borrower.loans.compare_exchange_strong(loans, loans + 1))
    return;
  borrower_ = &borrower;
  borrowers_beat_ = borrower.beat();
  lent_at_ = now();
  desk_.borrower.store(borrower.key, std::memory_order_relaxed);
  desk_.lent_cpu.store(cpu_, std::memory_order_relaxed);
  ++desk_.loan;
  borrower.ring();
}

void Core::end_loan() {
  if (borrower_ == nullptr)
    return;
  ++desk_.loan;
  --borrower_->loans;
  account_.note_loan(std::exchange(borrower_, nullptr)->rank, lent_at_, now());
}

void Core::recall() {
  next_look_ = 0;
  if (!is_lent())
    return;
  const std::lock_guard guard(mutex_);
  end_loan();
}

void Core::close() {
  const std::lock_guard guard(mutex_);
  is_open_ = false;
  end_loan();
}

} // namespace weft
