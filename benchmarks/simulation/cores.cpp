#include "cores.h"

#include "caches.h"
#include "kmp_processor.h"

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <queue>
#include <semaphore.h>
#include <thread>
#include <utility>
#include <vector>

namespace simulation {
namespace {

constexpr std::size_t stack_size = 1 << 20;

// A real thread lends its thread-local storage, and sleeps meanwhile.
struct Fiber : Core {
  kmp_registers registers{};
  void *thread_pointer = nullptr;
  std::unique_ptr<char[]> stack;
};

struct Turn {
  double nanoseconds;
  Fiber *fiber;

  bool operator>(const Turn &other) const {
    return nanoseconds != other.nanoseconds ? nanoseconds > other.nanoseconds
                                            : fiber->index > other.fiber->index;
  }
};

std::vector<Fiber> fibers;
Fiber main_fiber;
std::priority_queue<Turn, std::vector<Turn>, std::greater<>> ready;
std::vector<Fiber *> lined_up;
const std::function<void(int)> *fiber_body = nullptr;

// The C++ library's own would come to system.cpp, which takes every caller for the running core.
struct Semaphore {
  Semaphore() { sem_init(&count, 0, 0); }
  void post() { sem_post(&count); }
  void wait() {
    while (sem_wait(&count) != 0) {
    }
  }

  sem_t count{};
} end_of_run, lent;

Fiber &own_fiber() { return *static_cast<Fiber *>(running); }

void make_ready(Fiber &fiber) { ready.push({fiber.clock.nanoseconds, &fiber}); }

void run_next(Fiber &from) {
  Fiber *next = &main_fiber;
  if (!ready.empty()) {
    next = ready.top().fiber;
    ready.pop();
  }
  running = next != &main_fiber ? next : nullptr;
  if (next == &from)
    return;
  __kmp_set_thread_pointer(next->thread_pointer);
  __kmp_switch_registers(&from.registers, &next->registers);
}

void run_fiber(void * /*unused*/) {
  (*fiber_body)(running->index);
  run_next(own_fiber());
}

} // namespace

void let_others_catch_up(double lead) {
  if (ready.empty() || running->clock.nanoseconds <= ready.top().nanoseconds + lead ||
      running->holds_machine != 0)
    return;
  make_ready(own_fiber());
  run_next(own_fiber());
}

void await_end_of_run() {
  end_of_run.wait();
  end_of_run.post();
}

void run_on_cores(int count, const std::function<void(int)> &body) {
  if (count > core_count) {
    std::fprintf(stderr, "the simulated node has %d cores, not %d\n", core_count, count);
    std::_Exit(EXIT_FAILURE);
  }
  fibers.resize(count);
  std::vector<std::jthread> lenders;
  for (Fiber &fiber : fibers) {
    fiber.index = static_cast<int>(lenders.size());
    fiber.stack = std::make_unique_for_overwrite<char[]>(stack_size);
    const kmp_stack stack{fiber.stack.get(), stack_size, 0};
    fiber.registers.prepare(stack, run_fiber, nullptr);
    make_ready(fiber);
    lenders.emplace_back([&] {
      fiber.thread_pointer = __builtin_thread_pointer();
      lent.post();
      await_end_of_run();
    });
    lent.wait();
  }
  fiber_body = &body;
  main_fiber.thread_pointer = __builtin_thread_pointer();
  run_next(main_fiber);
  end_of_run.post();
  print_waits();
}

Moment now() { return running->clock; }

void line_up() {
  fence();
  lined_up.push_back(&own_fiber());
  if (lined_up.size() == fibers.size()) {
    Moment last;
    for (const Fiber *fiber : lined_up)
      last = latest(last, fiber->clock);
    for (Fiber *fiber : std::exchange(lined_up, {})) {
      // In a scattered order. In that of their numbers, neighbours would ask for a line in a row.
      fiber->clock = {last.nanoseconds + fiber->index * 83 % core_count / 4.0, last.transfers};
      make_ready(*fiber);
    }
  }
  run_next(own_fiber());
}

} // namespace simulation
