#include "openmp/time_account.h"

namespace weft {
namespace {

// Handing a core over and back takes a good part of this.
constexpr Nanoseconds shortest_useful_wait = 50 * microsecond;

constinit std::atomic<int> busy_ranks = 0;
constinit std::atomic<Nanoseconds> time_any_busy = 0;
constinit std::atomic<Nanoseconds> time_in_long_waits = 0;

void add_time(Member &member, Counter counter, Nanoseconds time) {
  member.counters->add(counter, static_cast<std::uint64_t>(std::max<Nanoseconds>(time, 0)));
}

} // namespace

void TimeAccount::enter_region() {
  if (member_.counters == nullptr)
    return;
  const Parent &parent = member_.home;
  if (Timeline *timeline = member_.counters->timeline)
    timeline->move_to({parent.comm == MPI_COMM_WORLD ? 0 : static_cast<int>(parent.block) + 1,
                       member_.team->rank});
  const std::lock_guard guard(mutex_);
  entered_ = now();
  end_phase(Phase::Computing, entered_);
}

void TimeAccount::close_region() {
  if (member_.counters == nullptr)
    return;
  const std::lock_guard guard(mutex_);
  if (phase_ == Phase::Outside)
    return;
  end_phase(Phase::Outside, now());
  record({EventKind::Region, member_.home.where, entered_, since_, member_.home.team_size});
}

void TimeAccount::stop_helping() {
  if (member_.counters == nullptr)
    return;
  const std::lock_guard guard(mutex_);
  if (phase_ == Phase::Helping)
    end_phase(Phase::Computing, now());
}

void TimeAccount::change_to(Phase phase, const char *what, Member *helped) {
  if (member_.counters == nullptr)
    return;
  const std::lock_guard guard(mutex_);
  if (phase_ == Phase::Outside || (phase_ == phase && phase != Phase::Helping))
    return;
  end_phase(phase, now());
  what_ = what;
  helped_ = helped;
  helped_rank_ = helped != nullptr ? helped->team->rank : 0;
}

void TimeAccount::end_phase(Phase next, Nanoseconds time) {
  const Nanoseconds length = time - since_;
  if (phase_ == Phase::Computing) {
    add_time(member_, Counter::computing_nanoseconds, length);
  } else if (phase_ == Phase::Waiting) {
    add_time(member_, Counter::waiting_nanoseconds, length - lent_);
    if (length >= shortest_useful_wait)
      time_in_long_waits += length - lent_;
    record({EventKind::Wait, what_, since_, time});
  } else if (phase_ == Phase::Helping) {
    add_time(member_, Counter::lending_nanoseconds, length);
    add_time(*helped_, Counter::helped_nanoseconds, length);
    record({EventKind::BorrowedTask, what_, since_, time, helped_rank_});
  }

  // Sums of starts and ends need no order among the ranks.
  const auto is_busy = [](Phase phase) {
    return phase == Phase::Computing || phase == Phase::Helping;
  };
  if (!is_busy(phase_) && is_busy(next) && busy_ranks++ == 0)
    time_any_busy -= time;
  if (is_busy(phase_) && !is_busy(next) && --busy_ranks == 0)
    time_any_busy += time;
  phase_ = next;
  since_ = time;
  lent_ = 0;
}

void TimeAccount::note_loan(int borrower, Nanoseconds start, Nanoseconds end) {
  if (member_.counters == nullptr)
    return;
  const std::lock_guard guard(mutex_);
  lent_ += end - start;
  add_time(member_, Counter::lending_nanoseconds, end - start);
  record({EventKind::Loan, "loan", start, end, borrower});
}

void TimeAccount::record(const TimelineEvent &event) const {
  if (Timeline *timeline = member_.counters->timeline)
    timeline->record(event);
}

ProcessLoad process_load() { return {time_any_busy, time_in_long_waits}; }

} // namespace weft
