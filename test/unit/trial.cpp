// The choice between two ways follows their times, which this test makes up.
// RUN: %unitxx %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: all hold

#include "base/trial.h"

#include "expect.h"

using namespace weft;

constexpr std::size_t bytes = 65536;

static Nanoseconds clock_time = 0;

// Returns how many of the turns have taken the rival. After each, the program
// works for `afterwards(took_rival)`.
static int play(TrialRecord &record, int turns, Nanoseconds usual,
                Nanoseconds rival, Nanoseconds (*afterwards)(bool) = nullptr) {
  int rivals = 0;
  while (turns-- != 0) {
    const TrialRecord::Turn turn = record.next_turn();
    rivals += turn.takes_rival ? 1 : 0;
    const Nanoseconds taken = turn.takes_rival ? rival : usual;
    if (turn.is_timed) {
      record.begin(turn, clock_time);
      record.end(turn, taken, bytes);
    }
    clock_time +=
        taken + (afterwards != nullptr ? afterwards(turn.takes_rival) : 0);
  }
  return rivals;
}

static void the_first_turns_take_the_usual_way() {
  TrialRecord record(1);
  EXPECT(play(record, 8, 9000, 1000) == 0);
}

static void the_loser_gets_about_a_hundredth_of_the_time() {
  constexpr int turns = 200000;
  for (const Nanoseconds slow : {3100, 6000, 9000, 60000}) {
    TrialRecord first(1), second(1);
    const int wrong_rivals = play(first, turns, 3000, slow);
    const int wrong_usuals = turns - play(second, turns, slow, 3000);
    for (const int wrong : {wrong_rivals, wrong_usuals})
      EXPECT(wrong > 20 && wrong * (slow - 3000) < 3000 * turns / 50);
  }
}

static void a_winner_that_slows_down_gives_way_before_the_next_contest() {
  TrialRecord record(1);
  play(record, 20, 20000, 1000);
  EXPECT(play(record, 100, 20000, 1000) == 100);
  play(record, 600, 20000, 60000);
  EXPECT(play(record, 100, 20000, 60000) == 0);
}

static void a_loser_that_speeds_up_wins_the_next_contest() {
  TrialRecord record(1);
  play(record, 20, 3000, 9000);
  play(record, 1100, 3000, 1000);
  EXPECT(play(record, 100, 3000, 1000) >= 94);
}

static void one_interrupt_changes_nothing() {
  for (int at = 0; at < 300; ++at) {
    TrialRecord record(1);
    play(record, at, 3000, 6000);
    play(record, 1, second, second);
    play(record, 20, 3000, 6000);
    EXPECT(play(record, 100, 3000, 6000) <= 5);
  }
}

static void what_a_way_costs_afterwards_counts() {
  TrialRecord first(1), second(1);
  EXPECT(play(first, 5000, 3000, 4000, [](bool rival) -> Nanoseconds {
           return rival ? 0 : 2000;
         }) > 4800);
  EXPECT(play(second, 5000, 4000, 3000, [](bool rival) -> Nanoseconds {
           return rival ? 2000 : 0;
         }) < 200);
}

static void a_program_of_uneven_pace_leaves_it_to_the_costs() {
  TrialRecord record(1);
  EXPECT(play(record, 200000, 3000, 4000,
              [](bool) -> Nanoseconds { return rand() % 1000000; }) < 8000);
}

static void turns_need_not_end() {
  TrialRecord record(1);
  for (int turn = 0; turn < 1000; ++turn)
    record.next_turn();
  EXPECT(record.is_for(1) && !record.is_for(2) && !TrialRecord().is_for(0));
  play(record, 300, 9000, 1000);
  EXPECT(play(record, 100, 9000, 1000) >= 94);
}

int main() {
  the_first_turns_take_the_usual_way();
  the_loser_gets_about_a_hundredth_of_the_time();
  a_winner_that_slows_down_gives_way_before_the_next_contest();
  a_loser_that_speeds_up_wins_the_next_contest();
  one_interrupt_changes_nothing();
  what_a_way_costs_afterwards_counts();
  a_program_of_uneven_pace_leaves_it_to_the_costs();
  turns_need_not_end();
  puts("all hold");
}
