#include "openmp/desk.h"

#include "base/process.h"
#include "shm/node.h"

namespace weft {

Desk &Desk::make() {
  const shm::Offset offset = shm::own_heap().allocate(sizeof(Desk));
  Desk &desk = *new (shm::own_heap().resolve(offset)) Desk{};
  desk.key = static_cast<std::uint64_t>(process.rank) << 32 | offset / alignof(Desk);
  std::atomic<shm::Offset> &newest = shm::own_header().newest_desk;
  for (desk.next = newest; !newest.compare_exchange_weak(desk.next, offset);) {
  }
  return desk;
}

bool Desk::is_attended(Nanoseconds time) const {
  constexpr Nanoseconds longest_absence = 200 * millisecond;
  return time - attended_at.load(std::memory_order_relaxed) < longest_absence;
}

void Desk::ring() {
  ++bell;
  futex_wake_all(bell);
}

std::span<Desk *const> Desks::all() {
  if (processes_.empty())
    for (int number = 0; number < process.size; ++number) {
      if (number == process.rank)
        processes_.push_back({number, &shm::own_header().newest_desk, 0});
      else if (shm::is_neighbour(number))
        processes_.push_back({number, &shm::neighbours[number]->header().newest_desk, 0});
    }
  for (Process &each : processes_) {
    // Acquires the fixed fields of the desks that Desk::make() has listed.
    const shm::Offset newest = each.newest->load(std::memory_order_acquire);
    for (shm::Offset offset = newest; offset != each.newest_listed; offset = desks_.back()->next)
      desks_.push_back(reinterpret_cast<Desk *>(shm::resolve(each.number, offset)));
    each.newest_listed = newest;
  }
  return desks_;
}

} // namespace weft
