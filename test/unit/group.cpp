// A compressed group answers as a table would, and takes little memory.
// RUN: %unitxx -O1 %s %{source}/mpi-bridge/comm/group.cpp -o %t
// RUN: %run %t | FileCheck %s
// CHECK: all hold

#include "comm/group.h"

#include "expect.h"

#include <algorithm>
#include <malloc.h>
#include <mpi.h>
#include <random>

using namespace weft;

static std::vector<Address> team(int processes, int threads, bool is_even) {
  std::vector<Address> members;
  for (int process = 0; process < processes; ++process)
    for (int thread = 0; thread < threads - (is_even ? 0 : process % 3);
         ++thread)
      members.push_back(
          {process, 4096U + thread, process == 0 ? 2U * thread : 0});
  return members;
}

static void answers_as_a_table(const std::vector<Address> &members) {
  const GroupRef group = Group::of(members);
  EXPECT(group == Group::of(members));
  EXPECT_EQUAL(group->size(), std::ssize(members));
  std::vector<int> local_ranks;
  for (int rank = 0; rank < group->size(); ++rank) {
    EXPECT(group->members()[rank] == members[rank]);
    EXPECT_EQUAL(group->members()[rank].place, members[rank].place);
    EXPECT_EQUAL(group->rank_of(members[rank]), rank);
    if (members[rank].process == 0)
      local_ranks.push_back(rank);
  }
  EXPECT(std::ranges::equal(group->local_ranks(), local_ranks));
  EXPECT(std::ranges::equal(group->table(), members));
  EXPECT_EQUAL(group->rank_of({1, 17, 0}), MPI_UNDEFINED);
  EXPECT_EQUAL(group->rank_of({5000, 4096, 0}), MPI_UNDEFINED);
}

static std::size_t heap_in_use() {
  return mallinfo2().uordblks + mallinfo2().hblkhd;
}

int main() {
  for (const bool is_even : {true, false})
    for (const int processes : {1, 3, 40}) {
      std::vector<Address> members = team(processes, 33, is_even);
      answers_as_a_table(members);
      EXPECT(Group::of(members)->is_blocked());
      EXPECT_EQUAL(std::ssize(Group::of(members)->leaders()), processes);
      std::ranges::reverse(members);
      answers_as_a_table(members);
      // Several runs for each process, and then runs too short to compress.
      std::ranges::stable_sort(
          members, {}, [](const Address &each) { return each.mailbox % 2; });
      answers_as_a_table(members);
      EXPECT_EQUAL(Group::of(members)->is_blocked(), processes == 1);
      std::ranges::shuffle(members, std::minstd_rand(processes));
      answers_as_a_table(members);
    }

  const std::vector<Address> members = team(1000, 128, true);
  const std::size_t before = heap_in_use();
  const GroupRef large = Group::of(members);
  EXPECT(heap_in_use() - before < members.size() / 2);
  puts("all hold");
}
