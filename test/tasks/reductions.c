// A task that blocks in the middle of `sum = sum + ask()` loses no term.
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x2 2x2" %t

#include "scenarios.h"

#include "Inputs/reductions.h"

// Each task can finish only when all of them have started.
static void tasks_need_each_other(Place me) {
  long sum = 0;
#pragma omp taskloop reduction(+ : sum) grainsize(1)
  for (int item = 0; item < 2 * terms; ++item)
    sum = sum + (item < terms ? receive_term(item) : send_term(item - terms));
  EXPECT(sum == whole);
}

static void reductions(Place me) { check_reductions(); }

SCENARIOS_APART({"alone", reductions, 1}, {"in_team", reductions, 2},
                {"need_each_other", tasks_need_each_other, 1},
                {"need_each_other_in_team", tasks_need_each_other, 2})
