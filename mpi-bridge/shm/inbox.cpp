#include "shm/inbox.h"

#include "base/machine.h"

#include <new>
#include <sys/mman.h>

namespace weft {

Inbox::Inbox() {
  void *pages =
      mmap(nullptr, sizeof(Ring), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED)
    throw std::bad_alloc();
  // Adjacent rings merge into one mapping, and a huge page would make them all resident.
  madvise(pages, sizeof(Ring), MADV_NOHUGEPAGE);
  ring_ = static_cast<Ring *>(pages);
}

Inbox::~Inbox() { munmap(ring_, sizeof(Ring)); }

void Inbox::move_here() { move_memory_here(ring_, sizeof(Ring)); }

void Inbox::spill(const Header &header, const void *payload) {
  // A reader that is at work makes room sooner than the list would take.
  for (unsigned turn = 0; turn < spin_limit / 8 && !has_spill_.load(std::memory_order_relaxed);
       ++turn) {
    for (int pause = 0; pause < 4; ++pause)
      cpu_relax();
    if (try_ring(header, payload))
      return;
  }
  const auto *bytes = static_cast<const std::byte *>(payload);
  Spilled packet{header, {bytes, bytes + header.size}};
  const std::lock_guard guard(spill_mutex_);
  count(Counter::locks_taken);
  spilled_bytes_ += spilled_.emplace_back(std::move(packet)).cost();
  ring_->signals().overflowing.store(true, std::memory_order_relaxed);
  has_spill_.store(true, std::memory_order_relaxed);
  publish_congestion();
}

const Inbox::Spilled *Inbox::oldest_spilled() {
  const std::lock_guard guard(spill_mutex_);
  // What its writer put into the ring came first.
  return ring_->is_drained() ? &spilled_.front() : nullptr;
}

void Inbox::drop_oldest_spilled() {
  const std::lock_guard guard(spill_mutex_);
  spilled_bytes_ -= spilled_.front().cost();
  spilled_.pop_front();
  if (spilled_.empty()) {
    has_spill_.store(false, std::memory_order_relaxed);
    ring_->signals().overflowing.store(false, std::memory_order_release);
  }
  publish_congestion();
}

void Inbox::toggle_reader_is_full() {
  const std::lock_guard guard(spill_mutex_);
  reader_is_full_ = !reader_is_full_;
  publish_congestion();
}

void Inbox::publish_congestion() {
  const bool congested = reader_is_full_ || spilled_bytes_ > storage_limit;
  if (is_congested() != congested)
    ring_->signals().congested.store(congested, std::memory_order_relaxed);
}

} // namespace weft
