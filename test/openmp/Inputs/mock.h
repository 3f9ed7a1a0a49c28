// A library for the hooks that stands in for the bridge. Each thread of a
// claimed team gets a `struct member` as its context.

#ifndef MOCK_H
#define MOCK_H

#include "expect.h"

#include <kmp_hooks.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_SEQ_CST)
#define STORE(variable, value)                                                 \
  __atomic_store_n(&(variable), value, __ATOMIC_SEQ_CST)
#define ADD(variable, value)                                                   \
  __atomic_add_fetch(&(variable), value, __ATOMIC_SEQ_CST)

enum { most_members = 8, most_teams = 256, most_tags = 1024 };

struct team;

struct member {
  struct team *team;
  int number;
  int shared, left;
  int pinged;    // until a poll on this context answers
  int construct; // in which that poll happened
  void *sleeper;
  int sleeps;
  uintptr_t event; // for a poll to fulfil
};

struct team {
  int size, entered, joined;
  struct member members[most_members];
};

static const kmp_hooks_services_t *libomp;
static __thread struct member *current;
static struct team teams[most_teams];
static int teams_forked, teams_joined;
static int64_t longest_sleep_ns = -1;
static int wakes_sleepers = 1;
static int mail[most_tags];

static void *mock_team_fork(int size) {
  int index = ADD(teams_forked, 1) - 1;
  EXPECT(index < most_teams && size <= most_members);
  teams[index].size = size;
  return &teams[index];
}

static struct member *take_member(struct team *team, int thread_num) {
  EXPECT(thread_num == omp_get_thread_num());
  EXPECT(team->size == omp_get_num_threads());
  struct member *member = &team->members[thread_num];
  member->team = team;
  member->number = thread_num;
  ADD(team->entered, 1);
  return member;
}

static void *mock_thread_enter(void *state, int thread_num) {
  return current = take_member((struct team *)state, thread_num);
}

static void mock_thread_leave(void *context) {
  EXPECT(context == current);
  EXPECT(ADD(current->left, 1) == 1);
}

static void mock_team_join(void *state) {
  struct team *team = (struct team *)state;
  for (int i = 0; i < team->size; ++i)
    EXPECT(LOAD(team->members[i].left) == !!team->members[i].team);
  EXPECT(++team->joined == 1);
  ADD(teams_joined, 1);
}

static void mock_context_switch(void *context) {
  EXPECT(context != current);
  current = (struct member *)context;
}

static void mock_context_share(void *context) {
  EXPECT(context == current);
  STORE(current->shared, 1);
}

static int mock_poll(kmp_hooks_wait_t construct, uint64_t turn) {
  (void)turn;
  uintptr_t event = __atomic_exchange_n(&current->event, 0, __ATOMIC_SEQ_CST);
  if (event)
    libomp->fulfill_event(event);
  if (!LOAD(current->pinged))
    return event != 0;
  STORE(current->construct, construct);
  STORE(current->pinged, 0);
  return 1;
}

static int64_t mock_sleep_begin(void *sleeper) {
  STORE(current->sleeper, sleeper);
  if (LOAD(current->pinged) || LOAD(current->event))
    return 0;
  ADD(current->sleeps, 1);
  return longest_sleep_ns;
}

__attribute__((constructor)) static void mock_register(void) {
  const kmp_hooks_t hooks = {mock_team_fork,      mock_thread_enter,
                             mock_thread_leave,   mock_team_join,
                             mock_context_switch, mock_context_share,
                             mock_poll,           mock_sleep_begin};
  EXPECT(!kmp_hooks_register(KMP_HOOKS_VERSION + 1, &hooks));
  libomp = kmp_hooks_register(KMP_HOOKS_VERSION, &hooks);
  EXPECT(libomp);
}

static inline struct member *peer(int number) {
  return &current->team->members[number];
}

static inline void wake(struct member *member) {
  void *sleeper = LOAD(member->sleeper);
  if (sleeper && wakes_sleepers)
    libomp->wake(sleeper);
}

// Returns the construct in which the member's thread answered.
static inline int ping(struct member *member) {
  STORE(member->pinged, 1);
  wake(member);
  while (LOAD(member->pinged))
    usleep(50);
  return LOAD(member->construct);
}

static inline void send(int tag) { ADD(mail[tag], 1); }

// Waits as the bridge does.
static inline void receive(int tag) {
  while (!LOAD(mail[tag])) {
    mock_poll(kmp_hooks_wait_other, 0);
    // NOLINTNEXTLINE(modernize-use-nullptr): C includes this too
    if (!LOAD(current->shared) || !libomp->run_tasks(NULL))
      sched_yield();
  }
  ADD(mail[tag], -1);
}

// Waits without letting the thread do anything else.
static inline void spin_for(int tag) {
  while (!LOAD(mail[tag]))
    usleep(50);
  ADD(mail[tag], -1);
}

#endif
