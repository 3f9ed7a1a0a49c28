#include "openmp/core.h"

#include "base/machine.h"
#include "openmp/borrower.h"

namespace weft {
namespace {

// A thread that spins makes several turns in this time.
constexpr Nanoseconds longest_beat = 4 * microsecond;
// The borrower that asked may not open another team.
constexpr Nanoseconds promise_lifetime = 2 * millisecond;

std::mutex listing_cores;
std::vector<Core *> &all_cores = *new std::vector<Core *>;
constinit std::atomic<unsigned> core_generation = 0;

} // namespace

Core::Core(Member &member, TimeAccount &account, Borrower &own)
    : member(member), account(account), own_(own) {}

std::vector<Core *> Core::all() {
  const std::lock_guard guard(listing_cores);
  return all_cores;
}

unsigned Core::generation() { return core_generation; }

void Core::open() {
  const std::lock_guard guard(mutex_);
  thread_.store(thread_identity(), std::memory_order_relaxed);
  binding_.reset();
  if (!settings.lend)
    return;
  const int place = place_of_thread(member.thread_num, member.home.team_size);
  if (place == this->place())
    return;
  if (place_.exchange(place) < 0) {
    const std::lock_guard listing(listing_cores);
    all_cores.push_back(this);
  }
  ++core_generation;
}

void Core::close() {
  const std::lock_guard guard(mutex_);
  thread_.store(0, std::memory_order_relaxed);
  withdraw();
}

cpu_set_t Core::cpus_here() {
  if (!binding_) {
    binding_.emplace();
    sched_getaffinity(0, sizeof *binding_, &*binding_);
  }
  cpu_set_t cpus = *binding_;
  // Left to itself, the kernel would wake a guest beside its busy rank as likely as here.
  const int usable = usable_cpu_count();
  if (unsigned cpu = 0;
      CPU_COUNT(&cpus) >= usable && member.home.team_size <= usable && getcpu(&cpu, nullptr) == 0) {
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
  }
  return cpus;
}

void Core::offer(const Offer &offer) {
  const std::lock_guard guard(mutex_);
  if (!is_mine())
    return;
  cpus_ = cpus_here();
  began_.store(offer.began, std::memory_order_relaxed);
  expected_.store(offer.expected, std::memory_order_relaxed);
  is_in_openmp_.store(offer.is_in_openmp, std::memory_order_relaxed);
  ++offers_;
  holder_ = &own_;
  if (!Borrower::is_any_crowded())
    return;
  for (const Core *other : own_.neighbours())
    if (other->own_.relieve_with(*this, offer))
      return;
}

void Core::recall() {
  const std::lock_guard guard(mutex_);
  if (is_mine())
    withdraw();
}

void Core::withdraw() {
  Borrower *borrower = holder_.exchange(nullptr);
  if (borrower == nullptr)
    return;
  --offers_;
  if (borrower != &own_)
    borrower->give_back(*this);
}

bool Core::sleeps_in_mpi() const {
  return !is_in_openmp_.load(std::memory_order_relaxed) && member.inbox.doorbell().has_sleeper();
}

// The borrower may just have ended the wait, by its last message or by arriving at a barrier.
bool Core::is_still_waiting() const {
  void *sleeper = is_in_openmp_.load(std::memory_order_relaxed) ? sleeper_.load() : nullptr;
  const unsigned first = beats_.load(std::memory_order_relaxed);
  for (Nanoseconds deadline = 0; holder() != nullptr; cpu_relax()) {
    if (sleeps_in_mpi() || (sleeper != nullptr && lending->still_sleeps(sleeper) != 0) ||
        beats_.load(std::memory_order_relaxed) - first >= 2)
      return true;
    const Nanoseconds time = now();
    if (deadline == 0)
      deadline = time + longest_beat;
    else if (time > deadline)
      break;
  }
  return false;
}

bool Core::has_time_for(Nanoseconds work) const {
  return is_long_enough(began_.load(std::memory_order_relaxed),
                        expected_.load(std::memory_order_relaxed), work) &&
         is_still_waiting();
}

bool Core::claim(Borrower &borrower) {
  Borrower *nobody = &own_;
  return holder_.compare_exchange_strong(nobody, &borrower);
}

void Core::release(Borrower &borrower) {
  Borrower *holder = &borrower;
  holder_.compare_exchange_strong(holder, &own_);
}

void Core::ask_for(const Borrower &borrower) {
  promised_at_ = now();
  promised_to_ = &borrower;
}

bool Core::is_promised_to_another(const Borrower &borrower) const {
  const Borrower *asker = promised_to_;
  return asker != nullptr && asker != &borrower && now() - promised_at_ < promise_lifetime;
}

} // namespace weft
