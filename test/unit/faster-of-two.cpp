// RUN: %unitxx %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: all hold

#include "base/faster_of_two.h"

#include "expect.h"

using namespace weft;

// Returns how often the second way is taken in 1,000 turns.
static int run(FasterOfTwo &choice, Nanoseconds first, Nanoseconds second) {
  int taken = 0;
  for (int turn = 0; turn < 1000; ++turn) {
    const auto [takes_second, is_timed] = choice.next();
    const Nanoseconds interrupt = turn % 97 == 0 ? 100000 : 0;
    if (is_timed)
      choice.report(takes_second, (takes_second ? second : first) + interrupt,
                    8192);
    taken += takes_second ? 1 : 0;
  }
  return taken;
}

int main() {
  FasterOfTwo choice;
  EXPECT(run(choice, 600, 1000) < 100);
  EXPECT(run(choice, 2500, 1000) > 850);
  EXPECT(run(choice, 600, 1000) < 150);
  puts("all hold");
}
