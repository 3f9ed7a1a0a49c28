// RUN: %unitxx -O1 %s %{source}/mpi-bridge/base/timeline.cpp -o %t
// RUN: %run %t | FileCheck %s
// CHECK: all hold

#include "p2p/matcher.h"

#include "expect.h"

#include <climits>
#include <deque>
#include <list>
#include <numeric>
#include <random>
#include <vector>

using namespace weft;

using Model = std::list<MatchEntry *>;

template <class Fits> static MatchEntry *take_first(Model &model, Fits fits) {
  const auto found = std::ranges::find_if(model, fits);
  MatchEntry *entry = found != model.end() ? *found : nullptr;
  model.remove(entry);
  return entry;
}

// The standard's rule, on two plain lists.
static void agrees_with_the_standard(unsigned seed, bool linear) {
  std::mt19937 random(seed);
  const auto below = [&](unsigned limit) {
    return static_cast<int>(random() % limit);
  };
  Matcher matcher(linear ? INT_MAX : 0);
  Model receives, messages;
  std::deque<MatchEntry> entries;
  for (int step = 0; step < 4000; ++step) {
    MatchEntry &entry = entries.emplace_back();
    Envelope &envelope = entry.envelope;
    envelope = {random() % 2 * 16, below(3), below(1 + seed * seed)};
    if (below(20) == 0 && !receives.empty()) {
      MatchEntry *victim = *std::next(receives.begin(), below(receives.size()));
      matcher.withdraw_receive(*victim);
      receives.remove(victim);
    } else if (below(10) < (step / 500 % 2 != 0 ? 3 : 7)) {
      MatchEntry *expected = take_first(receives, [&](MatchEntry *receive) {
        return matches(receive->envelope, envelope);
      });
      EXPECT(matcher.take_receive(envelope) == expected);
      if (expected == nullptr)
        matcher.add_unexpected(*messages.emplace_back(&entry));
    } else {
      envelope.source = below(5) == 0 ? MPI_ANY_SOURCE : envelope.source;
      envelope.tag = below(5) == 0 ? MPI_ANY_TAG : envelope.tag;
      MatchEntry *expected = take_first(messages, [&](MatchEntry *message) {
        return matches(envelope, message->envelope);
      });
      EXPECT(matcher.find_message(envelope) == expected);
      if (expected != nullptr)
        matcher.remove_message(*expected);
      else
        matcher.post(*receives.emplace_back(&entry));
    }
    EXPECT(matcher.posted_count() == receives.size());
  }
}

static double items_searched_per_message(bool linear) {
  constexpr int count = 2072;
  Counters counters;
  Matcher matcher(linear ? INT_MAX : 0);
  std::vector<MatchEntry> receives(count);
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (const int number : order) {
    receives[number].envelope = {16, number % 26, number};
    matcher.post(receives[number]);
  }
  std::shuffle(order.begin(), order.end(), std::mt19937(1));
  current_counters = &counters;
  for (const int number : order)
    EXPECT(matcher.take_receive(receives[number].envelope) ==
           &receives[number]);
  current_counters = nullptr;
  const auto &items =
      counters.values[static_cast<int>(Counter::items_searched)];
  return static_cast<double>(items) / count;
}

int main() {
  for (unsigned seed = 0; seed < 24; ++seed) {
    fprintf(stderr, "seed %u\n", seed);
    agrees_with_the_standard(seed, seed % 4 == 3);
  }
  EXPECT(items_searched_per_message(false) <= 1.5);
  EXPECT(items_searched_per_message(true) > 100);
  puts("all hold");
}
