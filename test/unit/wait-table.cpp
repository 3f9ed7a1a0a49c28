// The report of a hang fits a screen at any size, and starts with the odd one
// out.
// RUN: %unitxx %s %{source}/mpi-bridge/diagnostics/wait_table.cpp %{source}/mpi-bridge/base/error.cpp -o %t
// RUN: %t | FileCheck %s --match-full-lines

#include "diagnostics/wait_table.h"

#include <cstdio>

using namespace weft;

static WaitRow receive(int rank, int source, int place) {
  WaitRow row{.rank = rank, .needs = 1, .needed = {source}};
  std::snprintf(row.place.data(), row.place.size(), "place %d", place);
  std::snprintf(row.awaited.data(), row.awaited.size(), "rank %d", source);
  return row;
}

int main() {
  constexpr int size = 10000;
  std::vector<WaitRow> ring, scattered;
  for (int rank = size - 1; rank >= 0; --rank) {
    ring.push_back(receive(rank, (rank + 1) % size, rank == 77 ? 1 : 0));
    scattered.push_back(receive(rank, size, rank % 100));
  }
  // CHECK:      rank 77: place 1, for rank 78
  // CHECK-NEXT: ranks 0-76, 78-9999: place 0; rank 0 for rank 1, and so on
  // CHECK-NEXT: each of these ranks waits for the next: 0 -> 1 -> 2 -> 3 -> 4 -> 5 -> 6 -> 7 -> (9992 more) -> 0
  std::printf("%s", tabulate_waits(ring).c_str());
  // CHECK-NEXT:    ranks 0, 100, 200, 300 and 96 more: place 0, for rank 10000
  // CHECK-COUNT-6: ranks {{.*}}
  // CHECK-NEXT:    and 92 more places
  // CHECK-NEXT:    ranks 99, 199, 299, 399 and 96 more: place 99, for rank 10000
  // CHECK-NEXT:    no cycle
  std::printf("%s\nno cycle\n", tabulate_waits(scattered).c_str());
}
