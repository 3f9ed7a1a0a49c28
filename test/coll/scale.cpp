// The messages and the memory of one process of a large job, from dry runs.
// Each row has the most messages that one rank sends, the messages that leave
// the process, and the ranks that send those. A sanitizer would have to be
// linked in too, and keeps its own heap.
// UNSUPPORTED: sanitize-thread, sanitize-address, sanitize-undefined
// RUN: %unitxx -O1 %s @%{build}/test/bridge.rsp -L%{mpich_lib} -lmpi -o %t
// RUN: %run %t | FileCheck %s

// CHECK:      10 x 128
// CHECK-NEXT: Barrier: 11, 4, 1
// CHECK-NEXT: Allreduce, 8 B: 11, 4, 1
// CHECK-NEXT: Allreduce, 1 MiB: 30, 228, 32
// CHECK-NEXT: Bcast, 8 B: 11, 4, 1
// CHECK-NEXT: Bcast, 1 MiB: 31, 24, 8
// CHECK-NEXT: Scatter, 8 B: 11, 4, 1
// CHECK-NEXT: Allgather, 8 B: 11, 4, 1
// CHECK-NEXT: Alltoall, 8 B: 25, 13, 10
// CHECK-NEXT: {{[0-9]+}} KiB
// CHECK-NEXT: 1000 x 128
// CHECK-NEXT: Barrier: 17, 10, 1
// CHECK-NEXT: Allreduce, 8 B: 17, 10, 1
// CHECK-NEXT: Allreduce, 1 MiB: 48, 618, 32
// CHECK-NEXT: Bcast, 8 B: 17, 10, 1
// CHECK-NEXT: Bcast, 1 MiB: 43, 36, 8
// CHECK-NEXT: Scatter, 8 B: 17, 10, 1
// CHECK-NEXT: Allgather, 8 B: 100, 30, 1
// CHECK-NEXT: Alltoall, 8 B: 38, 1009, 128
// CHECK-NEXT: {{[0-9]+}} KiB

#include "coll/collective.h"

#include "expect.h"

#include <malloc.h>

using namespace weft;
using coll::Call;
using coll::Kind;

namespace {

constexpr int threads = 128;
constexpr std::uint32_t first_mailbox = 9 * max_team_size;
constexpr std::size_t word = 8, mebibyte = 1 << 20;

using Team = std::vector<std::unique_ptr<Comm>>;

std::size_t heap_in_use() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

// A dry run touches no buffer, so any two addresses do.
Call call_of(Kind kind, std::size_t bytes) {
  static std::array<std::byte, 2> places;
  const Datatype &type = Datatype::of(MPI_DOUBLE);
  const auto count = static_cast<MPI_Count>(bytes / word);
  Call call{.kind = kind,
            .send = Buffer{places.data(), count, &type},
            .receive = Buffer{places.data() + 1, count, &type},
            .reduction = Reduction(MPI_SUM, type)};
  call.send.consecutive = kind == Kind::Scatter || kind == Kind::Alltoall;
  call.receive.consecutive = kind == Kind::Allgather || kind == Kind::Alltoall;
  return call;
}

void count_messages(const char *name, const Team &team, const Call &call) {
  int most = 0, leaving = 0, senders = 0;
  for (const std::unique_ptr<Comm> &comm : team) {
    int sent = 0, sent_away = 0;
    coll::dry_run(*comm, call, [&](int rank, std::size_t /*bytes*/) {
      ++sent;
      sent_away += rank >= threads ? 1 : 0;
    });
    most = std::max(most, sent);
    leaving += sent_away;
    senders += sent_away != 0 ? 1 : 0;
  }
  printf("%s: %d, %d, %d\n", name, most, leaving, senders);
}

void count_job(int processes, const std::vector<Rank *> &ranks) {
  const std::size_t before = heap_in_use();
  Group::Builder builder;
  for (int home = 0; home < processes; ++home)
    for (std::uint32_t thread = 0; thread < threads; ++thread)
      builder.add({home, first_mailbox + thread, 0});
  const GroupRef group = builder.finish();
  Team team;
  for (Rank *rank : ranks)
    team.push_back(std::make_unique<Comm>(*rank, fresh_context(), group));

  printf("%d x %d\n", processes, threads);
  count_messages("Barrier", team, Call{Kind::Barrier});
  count_messages("Allreduce, 8 B", team, call_of(Kind::Allreduce, word));
  count_messages("Allreduce, 1 MiB", team, call_of(Kind::Allreduce, mebibyte));
  count_messages("Bcast, 8 B", team, call_of(Kind::Bcast, word));
  count_messages("Bcast, 1 MiB", team, call_of(Kind::Bcast, mebibyte));
  count_messages("Scatter, 8 B", team, call_of(Kind::Scatter, word));
  count_messages("Allgather, 8 B", team, call_of(Kind::Allgather, word));
  count_messages("Alltoall, 8 B", team, call_of(Kind::Alltoall, word));
  const std::size_t kept = heap_in_use() - before;
  printf("%zu KiB\n", kept / 1024);
  EXPECT(kept < mebibyte);
}

} // namespace

int main() {
  MPI_Init(nullptr, nullptr);
  std::vector<Rank *> ranks(threads);
  for (std::uint32_t thread = 0; thread < threads; ++thread)
    ranks[thread] = new Rank(first_mailbox + thread);
  count_job(10, ranks);
  count_job(1000, ranks);
  return MPI_Finalize();
}
