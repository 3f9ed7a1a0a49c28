#include "shm/doorbell.h"

#include "base/process.h"
#include "shm/alarm.h"

namespace weft {

void Doorbell::sleep(std::uint32_t armed, Nanoseconds limit) {
  WEFT_PAUSE_POINT("doorbell.before_sleep");
  futex_wait(*word_, armed, limit);
}

void Doorbell::arm_for(const ForeignSleeper &runtime, void *sleeper) {
  runtime_.store(&runtime);
  // In this order, lest pass_on_ring() take the sleeper for one that has been rung.
  arm_as(foreign);
  foreign_sleeper_.store(sleeper);
  pass_on_ring();
}

void Doorbell::leave_ticket(shm::Ticket ticket) {
  for (std::uint32_t old = word_->load();
       old / ticket_unit != ticket &&
       !word_->compare_exchange_weak(old, old % ticket_unit + ticket * ticket_unit);) {
  }
}

void Doorbell::pass_on_ring() {
  if (foreign_sleeper_.load() != nullptr && (word_->load() & foreign) == 0)
    if (void *sleeper = foreign_sleeper_.exchange(nullptr))
      runtime_.load()->wake(sleeper);
}

void Doorbell::wake_listeners() {
  const std::uint32_t listeners = word_->exchange(0);
  if (listeners >= ticket_unit)
    shm::note_ready(listeners / ticket_unit);
  if ((listeners & sleeping) != 0)
    futex_wake_all(*word_);
  const bool is_own = process_ == process.rank;
  if (is_own)
    pass_on_ring();
  if ((listeners & (is_own ? watched : watched | foreign)) != 0)
    shm::alarm_progress_thread(process_);
}

} // namespace weft
