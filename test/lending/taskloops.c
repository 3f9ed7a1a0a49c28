// Under WEFT_LEND, a taskloop has few tasks only where that is safe and loses
// nothing.
// RUN: %weftcc -O1 %s -o %t
// RUN: env WEFT_LEND=1 %in_layouts "1x2" %t

#include "Inputs/meeting.h"
#include "scenarios.h"

enum { usual_tasks = 20, many_loops = 2000 };

static int count_tasks(unsigned trips, int microseconds) {
  int tasks = 0, is_first = 1;
#pragma omp taskloop firstprivate(is_first) shared(tasks)
  for (unsigned trip = 0; trip < trips; ++trip) {
    ADD(tasks, is_first);
    is_first = 0;
    if (microseconds != 0)
      usleep(microseconds);
  }
  return tasks;
}

static int fewest_tasks(unsigned trips) {
  int fewest = usual_tasks;
  for (int loop = 0; loop < many_loops; ++loop) {
    const int tasks = count_tasks(trips, 0);
    fewest = tasks < fewest ? tasks : fewest;
  }
  return fewest;
}

static void tasks_follow_the_work(Place place) {
  EXPECT_EQUAL(count_tasks(40, 0), usual_tasks);
  EXPECT(fewest_tasks(40) < usual_tasks);
  count_tasks(40, 100);
  EXPECT_EQUAL(count_tasks(40, 0), usual_tasks);
  EXPECT_EQUAL(count_tasks(40, 0), usual_tasks);
}

// They may wait for each other's messages.
static void few_trips_keep_a_task_each(Place place) {
  EXPECT_EQUAL(fewest_tasks(6), 6);
}

SCENARIOS(tasks_follow_the_work, few_trips_keep_a_task_each)
