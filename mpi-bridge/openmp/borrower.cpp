#include "openmp/borrower.h"

#include "base/machine.h"

namespace weft {
namespace {

// After its last team, a rank keeps its loans this long against another borrower,
constexpr Nanoseconds loan_protection = 50 * microsecond;
// and this long against the lenders, who answer faster when they do not sleep.
constexpr Nanoseconds longest_unused_loan = millisecond;

constexpr Nanoseconds worth_a_move = 50 * microsecond;

// Forking and joining cost more than a guest saves in a team that is shorter than this,
constexpr Nanoseconds small_work = 6 * microsecond;
// which then takes up to this long.
constexpr Nanoseconds small_shared_work = 15 * microsecond;
// A few such teams cost nothing that matters.
constexpr unsigned most_small_teams = 1024;

// The deeper the part of the machine that holds both, the nearer they are.
int nearness(const Core &one, const Core &other) {
  hwloc_topology_t topology = machine_topology();
  const auto unit = [&](const Core &core) {
    return hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, core.place());
  };
  return hwloc_get_common_ancestor_obj(topology, unit(one), unit(other))->depth;
}

} // namespace

const std::vector<Core *> &Borrower::neighbours() {
  if (const unsigned generation = Core::generation(); generation != generation_) {
    generation_ = generation;
    std::vector<std::pair<int, Core *>> cores;
    for (Core *core : Core::all())
      if (core != &own_core_)
        cores.emplace_back(-nearness(*core, own_core_), core);
    std::ranges::stable_sort(cores, {}, &std::pair<int, Core *>::first);
    neighbours_.clear();
    for (const auto &[distance, core] : cores)
      neighbours_.push_back(core);
  }
  return neighbours_;
}

template <class Condition> void Borrower::release_loans_if(Condition condition) {
  std::erase_if(loans_, [&](const Loan &loan) {
    if (!condition(loan))
      return false;
    if (loan.guest != nullptr && loan.guest->borrower == this)
      loan.guest->advice = kmp_lending_sleep;
    loan.core->release(*this);
    return true;
  });
  loan_count_.store(static_cast<int>(loans_.size()), std::memory_order_relaxed);
}

bool Borrower::is_too_small_to_share() const {
  return small_teams_ >= most_small_teams &&
         work_.longest_at(code_place(request_.code)).value_or(small_work) < small_work;
}

int Borrower::choose_size(const kmp_lending_request_t &request, Member &client) {
  request_ = request;
  const bool needs_guests = request.least > request.own;
  if (!needs_guests && (request.most == request.own || Core::offers() == 0))
    return request.least;
  const std::lock_guard guard(mutex_);
  client_ = &client;
  const int hoped_for = std::clamp(request.own + Core::offers(), request.least, request.most);
  share_ = work_.longest_at(code_place(request.code)).value_or(0) / hoped_for;
  // A guest that the team has anyway gains from any wait that pays for moving it.
  if (needs_guests)
    share_ = std::min(share_, worth_a_move);
  borrow(!needs_guests && is_too_small_to_share() ? 0 : request.most - request.own);
  if (!loans_.empty())
    unused_since_.store(0, std::memory_order_relaxed);
  return std::max(request.least, request.own + static_cast<int>(loans_.size()));
}

void Borrower::borrow(std::size_t wanted) {
  std::size_t kept = 0;
  release_loans_if([&](const Loan &loan) {
    const bool keeps = kept < wanted && !loan.core->is_promised_to_another(*this) &&
                       loan.core->has_time_for(share_);
    kept += keeps ? 1 : 0;
    return !keeps;
  });
  for (Core *core : neighbours()) {
    if (loans_.size() >= std::min<std::size_t>(wanted, Core::offers()))
      break;
    Borrower *holder = core->holder();
    if (holder == nullptr || holder == this || core->is_promised_to_another(*this) ||
        !core->has_time_for(share_))
      continue;
    if (core->claim(*this) || (core->is_lent() && take_over(*core, *holder))) {
      loans_.push_back({core});
      loan_count_.store(static_cast<int>(loans_.size()), std::memory_order_relaxed);
    }
  }
}

bool Borrower::has_better_claim(const Core &core, const Borrower &holder) const {
  const int lead = holder.loan_count_.load(std::memory_order_relaxed) -
                   loan_count_.load(std::memory_order_relaxed);
  return lead > 1 || (lead == 1 && nearness(core, own_core_) > nearness(core, holder.own_core_));
}

bool Borrower::take_over(Core &core, Borrower &holder) {
  const bool is_due = has_better_claim(core, holder);
  // Two borrowers may be here at once, each with its own lock.
  if (const std::unique_lock guard{holder.mutex_, std::try_to_lock}) {
    const Nanoseconds unused_since = holder.unused_since_.load(std::memory_order_relaxed);
    if (unused_since != 0 && (is_due || now() - unused_since > loan_protection)) {
      holder.release_loans_if([&](const Loan &loan) { return loan.core == &core; });
      return core.claim(*this);
    }
  }
  if (is_due)
    core.ask_for(*this);
  return false;
}

void Borrower::start_team(int size) {
  size_ = size;
  borrowed_ = 0;
  started_ = now();
  if (size > request_.own) {
    const std::lock_guard guard(mutex_);
    place_guests();
  } else if (request_.most > request_.own && loan_count_.load(std::memory_order_relaxed) != 0) {
    const std::lock_guard guard(mutex_);
    release_loans_if([](const Loan &) { return true; }); // libomp had no thread for them
  }
}

void Borrower::place_guests() {
  is_running_ = true;
  unused_since_.store(0, std::memory_order_relaxed);
  spare_cores_ = std::max(usable_cpu_count() / own_core_.member.home.team_size - request_.own, 0);
  home_ = spare_cores_ > 0 ? initial_cpus() : own_core_.cpus_here();

  // A guest that is still on its core stays there.
  at_home_.clear();
  for (int thread_num = request_.own; thread_num < size_; ++thread_num)
    at_home_.push_back(&Guest::in(lending->guest(thread_num)));
  for (Loan &loan : loans_) {
    if (loan.guest == nullptr || std::erase(at_home_, loan.guest) != 0)
      continue;
    if (loan.guest->borrower == this)
      loan.guest->advice = kmp_lending_sleep;
    loan.guest = nullptr;
  }
  for (Loan &loan : loans_) {
    if (loan.guest == nullptr && !at_home_.empty()) {
      loan.guest = at_home_.back();
      at_home_.pop_back();
    }
    if (loan.guest != nullptr)
      seat_guest(loan, *loan.guest, started_);
  }
  release_loans_if([](const Loan &loan) { return loan.guest == nullptr; });
  borrowed_ = static_cast<int>(loans_.size());
  for (Guest *guest : at_home_) {
    guest->borrower = this;
    guest->move_to(home_);
  }
  update_crowding();
}

void Borrower::seat_guest(Loan &loan, Guest &guest, Nanoseconds time) {
  loan.guest = &guest;
  loan.since = time;
  // The guest reads these at each turn, so a store would cost it a cache miss.
  if (guest.borrower != this)
    guest.borrower = this;
  if (guest.advice != kmp_lending_yield)
    guest.advice = kmp_lending_yield;
  guest.move_to(loan.core->cpus());
}

void Borrower::update_crowding() {
  const bool crowded = is_running_ && std::ssize(at_home_) > spare_cores_;
  if (is_running_)
    for (Guest *guest : at_home_)
      guest->advice = crowded ? kmp_lending_sleep : kmp_lending_keep;
  if (crowded == is_crowded())
    return;
  is_crowded_.store(crowded, std::memory_order_relaxed);
  crowded_teams_ += crowded ? 1 : -1;
}

void Borrower::end_team() {
  const Nanoseconds time = now();
  const Nanoseconds length = time - started_;
  const bool is_small = length < (size_ > request_.own ? small_shared_work : small_work);
  small_teams_ = is_small ? std::min(small_teams_ + 1, most_small_teams) : 0;
  int cores = size_;
  if (size_ > request_.own) {
    const std::lock_guard guard(mutex_);
    cores -= std::max(static_cast<int>(at_home_.size()) - spare_cores_, 0);
    for (const Loan &loan : loans_)
      loan.core->account.note_loan(*client_, loan.since, now());
    is_running_ = false;
    update_crowding();
    unused_since_.store(time, std::memory_order_relaxed);
  }
  // What a small team takes with guests says little about its work.
  work_.record(code_place(request_.code),
               is_small ? std::min(length, small_work - 1) : length * cores);

  const Counters *counters = own_core_.member.counters;
  if (counters != nullptr && counters->timeline != nullptr && current_member() == &own_core_.member)
    counters->timeline->record({EventKind::Team,
                                request_.location != nullptr ? request_.location : "", started_,
                                time, size_, borrowed_});
  size_ = 0;
}

bool Borrower::relieve_with(Core &core, const Offer &offer) {
  if (!is_crowded())
    return false;
  const std::lock_guard guard(mutex_);
  if (!is_crowded() || !is_long_enough(offer.began, offer.expected, share_) || !core.claim(*this))
    return false;
  seat_guest(loans_.emplace_back(&core), *at_home_.back(), now());
  loan_count_.store(static_cast<int>(loans_.size()), std::memory_order_relaxed);
  at_home_.pop_back();
  update_crowding();
  return true;
}

void Borrower::give_back(Core &core) {
  const std::lock_guard guard(mutex_);
  const auto found = std::ranges::find(loans_, &core, &Loan::core);
  if (found == loans_.end())
    return;
  const Loan loan = *found;
  release_loans_if([&](const Loan &each) { return each.core == &core; });
  if (!is_running_)
    return;
  core.account.note_loan(*client_, loan.since, now());
  cpu_set_t elsewhere;
  CPU_AND(&elsewhere, &home_, &core.cpus());
  CPU_XOR(&elsewhere, &home_, &elsewhere);
  loan.guest->move_to(CPU_COUNT(&elsewhere) != 0 ? elsewhere : home_);
  at_home_.push_back(loan.guest);
  update_crowding();
}

void Borrower::give_back_if_unused() {
  const auto is_unused = [&] {
    const Nanoseconds since = unused_since_.load(std::memory_order_relaxed);
    return since != 0 && now() - since > longest_unused_loan;
  };
  if (!is_unused())
    return;
  const std::lock_guard guard(mutex_);
  if (!is_unused())
    return;
  const std::vector<Loan> ended = loans_;
  release_loans_if([](const Loan &) { return true; });
  for (const Loan &loan : ended)
    loan.core->member.wake();
}

} // namespace weft
