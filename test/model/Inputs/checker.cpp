#include "checker.h"

#include <array>
#include <cstdint>
#include <cstring>
#include <linux/futex.h>
#include <optional>
#include <sys/syscall.h>
#include <utility>

// Last, since it redefines `new` and much of the C library.
#include <relacy/relacy.hpp>

namespace {

constexpr unsigned runs = 50000;

using Atomic = rl::generic_atomic<std::uint64_t, true>; // starts as 0

// What Relacy knows of one byte, and of the atomic object that starts there.
struct Cell {
  char *address;
  rl::var_data *plain;
  std::optional<Atomic> atomic;
};

const Model *model;
Loads loads;
bool is_running;
std::array<Cell, 8191> cells;

Cell *cell_at(const volatile void *place) {
  if (!is_running)
    return nullptr;
  auto *const address = static_cast<char *>(const_cast<void *>(place));
  const auto offset =
      static_cast<std::size_t>(address - static_cast<char *>(model->memory));
  if (offset >= model->size)
    return nullptr;
  std::size_t index = offset % cells.size();
  while (cells[index].address != nullptr && cells[index].address != address)
    index = (index + 1) % cells.size();
  cells[index].address = address;
  return &cells[index];
}

void access(const void *place, std::size_t size, bool writes) {
  for (std::size_t at = 0; at < size; ++at) {
    Cell *const cell = cell_at(static_cast<const char *>(place) + at);
    if (cell == nullptr)
      return;
    if (cell->plain == nullptr)
      cell->plain = rl::ctx().var_ctor();
    rl::thread_info_base &thread = *rl::ctx().threadx_;
    require(writes ? cell->plain->store(thread) : cell->plain->load(thread),
            "no data race");
  }
}

// Null outside the model's memory, where one thread at a time runs anyway.
template <class T> Atomic *atomic_at(const volatile T *place) {
  Cell *const cell = cell_at(place);
  if (cell == nullptr)
    return nullptr;
  std::optional<Atomic> &atomic = cell->atomic;
  return atomic ? &*atomic : &atomic.emplace();
}

rl::memory_order order_of(int order) {
  constexpr std::array orders{rl::mo_relaxed, rl::mo_consume, rl::mo_acquire,
                              rl::mo_release, rl::mo_acq_rel, rl::mo_seq_cst};
  return orders[order];
}

template <class T> T load(const volatile T *place, int order) {
  if (loads == Loads::AtMostAcquire || loads == Loads::Relaxed)
    order = loads == Loads::Relaxed ? __ATOMIC_RELAXED
                                    : std::min(order, __ATOMIC_ACQUIRE);
  const Atomic *const atomic = atomic_at(place);
  return atomic != nullptr ? atomic->load(order_of(order), RL_INFO) : *place;
}

template <class T> void store(volatile T *place, T value, int order) {
  if (Atomic *const atomic = atomic_at(place))
    atomic->store(value, order_of(order), RL_INFO);
  else
    *place = value;
}

template <class T>
T compare_exchange(volatile T *place, T expected, T value, int order) {
  Atomic *const atomic = atomic_at(place);
  std::uint64_t found = atomic != nullptr ? expected : *place;
  if (atomic != nullptr)
    atomic->compare_exchange_strong(found, value, order_of(order), RL_INFO);
  else if (found == expected)
    *place = value;
  return found;
}

template <class T, class Change>
T modify(volatile T *place, int order, Change change) {
  for (T expected = 0;;) {
    const T found =
        compare_exchange<T>(place, expected, change(expected), order);
    if (found == expected)
      return found;
    expected = found;
  }
}

struct Suite : rl::test_suite<Suite, 3> {
  // Relacy abandons a run in which threads are stuck, and then repeats it.
  Suite() { require(!std::exchange(is_running, true), "every thread ends"); }

  static void thread(unsigned index) { model->run(index); }

  ~Suite() {
    is_running = false;
    for (Cell &cell : cells) {
      if (cell.address == nullptr)
        continue;
      *std::exchange(cell.address, nullptr) = 0;
      if (cell.plain != nullptr)
        rl::ctx().var_dtor(std::exchange(cell.plain, nullptr));
      cell.atomic.reset();
    }
  }
};

} // namespace

void require(bool condition, const char *what) {
  if (condition)
    return;
  std::printf("%s breaks this: %s\n", model->name, what);
  std::fflush(stdout);
  std::_Exit(1);
}

void give_way() { rl::yield(1, RL_INFO); }

unsigned running_thread() { return rl::thread_index(); }

bool check(const Model &checked, Loads its_loads) {
  model = &checked;
  loads = its_loads;
  std::ostream silent(nullptr);
  rl::test_params parameters;
  parameters.iteration_count = runs;
  parameters.execution_depth_limit = 100000;
  parameters.progress_stream = &silent;
  return rl::simulate<Suite>(parameters);
}

// NOLINTBEGIN: the compiler's and the C library's names and forms
#define ACCESSES(size)                                                         \
  void __tsan_read##size(void *place) { access(place, size, false); }          \
  void __tsan_write##size(void *place) { access(place, size, true); }          \
  void __tsan_unaligned_read##size(void *place) {                              \
    access(place, size, false);                                                \
  }                                                                            \
  void __tsan_unaligned_write##size(void *place) { access(place, size, true); }

#define ATOMICS(bits, T)                                                       \
  T __tsan_atomic##bits##_load(const volatile T *place, int order) {           \
    return load(place, order);                                                 \
  }                                                                            \
  void __tsan_atomic##bits##_store(volatile T *place, T value, int order) {    \
    store(place, value, order);                                                \
  }                                                                            \
  T __tsan_atomic##bits##_compare_exchange_val(volatile T *place, T expected,  \
                                               T value, int order, int) {      \
    return compare_exchange(place, expected, value, order);                    \
  }                                                                            \
  T __tsan_atomic##bits##_exchange(volatile T *place, T value, int order) {    \
    return modify(place, order, [=](T) { return value; });                     \
  }                                                                            \
  T __tsan_atomic##bits##_fetch_add(volatile T *place, T value, int order) {   \
    return modify(place, order, [=](T old) { return old + value; });           \
  }                                                                            \
  T __tsan_atomic##bits##_fetch_sub(volatile T *place, T value, int order) {   \
    return modify(place, order, [=](T old) { return old - value; });           \
  }                                                                            \
  T __tsan_atomic##bits##_fetch_or(volatile T *place, T value, int order) {    \
    return modify(place, order, [=](T old) { return old | value; });           \
  }                                                                            \
  T __tsan_atomic##bits##_fetch_and(volatile T *place, T value, int order) {   \
    return modify(place, order, [=](T old) { return old & value; });           \
  }

extern "C" {
ACCESSES(1);
ACCESSES(2);
ACCESSES(4);
ACCESSES(8);
ACCESSES(16);
ATOMICS(8, std::uint8_t);
ATOMICS(32, std::uint32_t);
ATOMICS(64, std::uint64_t);

void __tsan_atomic_thread_fence(int order) {
  if (loads == Loads::AsWritten)
    rl::atomic_thread_fence(order_of(order), RL_INFO);
}
void __tsan_atomic_signal_fence(int) {}
void __tsan_init() {}
void __tsan_acquire(void *) {}
void __tsan_release(void *) {}
void __tsan_func_entry(void *) {}
void __tsan_func_exit() {}
void __tsan_vptr_read(void **) {}
void __tsan_vptr_update(void **, void *) {}
void *__tsan_memcpy(void *to, const void *from, std::size_t size) {
  access(from, size, false);
  access(to, size, true);
  return std::memcpy(to, from, size);
}
void *__tsan_memset(void *to, int value, std::size_t size) {
  access(to, size, true);
  return std::memset(to, value, size);
}

// A futex has no time limit here, so that a lost wake-up is a deadlock.
long __wrap_syscall(long call, std::uint32_t *word, int operation,
                    std::uint32_t value) {
  if (call == SYS_membarrier) {
    if (loads == Loads::AsWritten)
      rl::systemwide_fence(RL_INFO);
    return 0;
  }
  rl::context &context = rl::ctx();
  Atomic &atomic = *atomic_at(word);
  context.sched();
  if ((operation & FUTEX_CMD_MASK) == FUTEX_WAKE)
    return atomic.wake(context, 3, RL_INFO);
  // The kernel compares the latest value, and nothing comes in between.
  if (atomic.debug_value() == value)
    atomic.wait(context, false, false, RL_INFO);
  return 0;
}
}
// NOLINTEND
