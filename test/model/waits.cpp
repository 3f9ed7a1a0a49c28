// No wake-up is lost under the C++ memory model, with the bridge's own wait
// loop, doorbells, run queues and board. A sleep has no time limit here.
// UNSUPPORTED: sanitize-address, sanitize-undefined, sanitize-thread
// RUN: relacy=$(%python %{source}/tools/fetch_source.py relacy)
// RUN: %{cxx} -std=c++20 -O1 -w -isystem "$relacy" -c %S/Inputs/checker.cpp -o %t.checker.o
// RUN: %unitxx -O1 -fsanitize=thread -ffunction-sections -fno-access-control -Wno-invalid-offsetof -c %s -o %t.o
// RUN: %unitxx %t.o %t.checker.o -Wl,--gc-sections,--wrap=syscall -o %t
// RUN: for model in completion tickets board copies move; do %run %t $model || exit; done

// Both fail without their fences.
// RUN: for model in completion board; do not %run %t $model unfenced | grep 'breaks this: every thread ends' || exit; done
// A thread that does not wait for its mover sees the narrow affinity.
// RUN: not %run %t hasty-move | grep 'breaks this'

#include "Inputs/checker.h"

// NOLINTBEGIN(bugprone-suspicious-include)
#include "coll/board.cpp"
#include "p2p/wait.cpp"
#include "progress/wait_loop.cpp"
#include "shm/doorbell.cpp"
#include "shm/run_queue.cpp"
// NOLINTEND(bugprone-suspicious-include)

using namespace weft;
using coll::Board;

// What that code calls beyond itself. No message ever arrives.
Nanoseconds weft::yield_core() { return give_way(), 0; }
bool weft::progress(Endpoint &, const Request *, Intake) { return false; }
bool weft::progress_elsewhere() { return false; }
void weft::shm::alarm_progress_thread(int /*process*/) {}
int weft::usable_cpu_count() { return 3; }
cpu_set_t weft::initial_cpus() { std::abort(); }
void YieldPause::begin(Nanoseconds, Nanoseconds) { std::abort(); }
bool weft::network_has_rdma() { std::abort(); }
std::optional<double> weft::cpu_quota() { return std::nullopt; }
int weft::shm::processes_on_node() { std::abort(); }
int weft::shm::processes_on_own_cpus() { return 1; }
bool weft::shm::has_other_session_on_own_cpus() { std::abort(); }
bool weft::host::flush_library() { return false; }
bool Channel::arm() { std::abort(); }
void Datatype::unpin() const { std::abort(); }
Mailbox &weft::shm::connect(int, std::uint32_t) { std::abort(); }
Address Group::address_in_runs(std::size_t) const { std::abort(); }
Error weft::current_error() { std::abort(); }
void weft::fail(int, const char *, ...) {
  require(false, "agreement"), std::abort();
}
void Reduction::combine_in_pieces(std::byte *, const std::byte *,
                                  const std::byte *, std::size_t) const {
  std::abort();
}

enum { ranks = 3 };

static struct {
  std::array<Ring, ranks> rings;
  std::array<std::atomic<int>, ranks> laps;
  struct {
    Board::Top top;
    std::array<Board::Junction, ranks> junctions;
    std::array<Board::Posts, 4> posts;
    std::array<std::byte, 2 * cache_line * ranks> slots;
  } board;
  shm::RunQueues queues;
  std::array<bool, ranks> is_narrowed;
} shared;

// A thread's id is one more than its rank.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int sched_getcpu() noexcept { return 0; }
int sched_getaffinity(pid_t, std::size_t size, cpu_set_t *cpus) noexcept {
  std::memset(cpus, 0xff, size);
  return 0;
}
int sched_setaffinity(pid_t thread, std::size_t,
                      const cpu_set_t *cpus) noexcept {
  shared.is_narrowed[thread - 1] = CPU_COUNT(cpus) == 1;
  give_way();
  return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// Zeroed room for an object of which the models use only a few members.
template <class T> static T &blank() {
  return *static_cast<T *>(std::memset(
      std::aligned_alloc(page_size(), round_up(sizeof(T), page_size())), 0,
      sizeof(T)));
}

static void bind_reference(void *object, std::size_t offset, const void *to) {
  std::memcpy(static_cast<char *>(object) + offset, static_cast<void *>(&to),
              sizeof to);
}

static std::array<Endpoint *, ranks> endpoints;
static std::array<Board *, ranks> boards;

// The tree is ((0, 1), 2). With two copies of the top, rank 1 watches the
// second, which is posted last.
static void make_ranks(bool has_copies) {
  static std::array<Address, ranks> addresses;
  auto &hierarchy = blank<coll::Hierarchy>();
  hierarchy.members_.table_ = addresses.data();
  hierarchy.members_.size_ = ranks;
  for (unsigned rank = 0; rank < ranks; ++rank) {
    auto &messenger = blank<Messenger>();
    Endpoint &endpoint = *(endpoints[rank] = &messenger.main);
    bind_reference(&endpoint, offsetof(Endpoint, messenger), &messenger);
    addresses[rank] = {0, rank, 0};
    shm::own_mailboxes.set(rank, new (&endpoint.inbox)
                                     Mailbox(shared.rings[rank], 0));
    auto &comm = blank<Comm>();
    bind_reference(&comm, offsetof(Comm, owner), &messenger);
    const_cast<Members &>(comm.peers) = hierarchy.members_;
    auto &at = blank<coll::Position>();
    bind_reference(&at, offsetof(coll::Position, hierarchy), &hierarchy);
    const_cast<int &>(at.me) = static_cast<int>(rank);
    Board &board = *(boards[rank] = new (&blank<Board>()) Board(comm, at));
    board.wakes_surely_ = true;
    board.middle_ = 2;
    board.half_ = rank == 2 ? 1 : 0;
    if (rank != 2)
      board.path_ = {{{0, 2}, 1}};
    board.top_ = &shared.board.top;
    board.junctions_ = shared.board.junctions.data();
    board.use_posts(std::span(shared.board.posts).first(has_copies ? 4 : 1),
                    has_copies && rank == 1 ? 1 : 0);
    board.slots_ = {&shared.board.slots[0],
                    &shared.board.slots[cache_line * ranks]};
  }
}

// As Request::complete(). A token goes round the ranks.
template <bool leaves_tickets> static void completion(unsigned rank) {
  const unsigned next = (rank + 1) % ranks;
  for (int lap = 1; lap <= 3; ++lap) {
    unsigned looks = 0;
    wait_until(*endpoints[rank], [&] {
      if (leaves_tickets && ++looks < 4)
        endpoints[rank]->inbox.doorbell().leave_ticket(looks);
      return shared.laps[rank].load(std::memory_order_acquire) ==
             (rank == 0 ? lap - 1 : lap);
    });
    shared.laps[next].store(lap, std::memory_order_release);
    endpoints[next]->wake();
  }
}

// Words and longer data, each three times in a row, so that every place is
// reused.
static void board(unsigned rank) {
  Reduction sum;
  sum.kernel_ = [](auto *out, const auto *left, const auto *right,
                   std::size_t items) {
    for (std::size_t item = 0; item < items; ++item)
      reinterpret_cast<long *>(out)[item] =
          reinterpret_cast<const long *>(left)[item] +
          reinterpret_cast<const long *>(right)[item];
  };
  boards[rank]->rounds_ = 0;
  for (long round = 0; round < 6; ++round) {
    const std::size_t items = 1 + round / 3;
    std::array<long, 2> values{round + rank, round + rank};
    auto *const bytes = reinterpret_cast<std::byte *>(values.data());
    boards[rank]->reduce(coll::agenda_of(coll::Kind::Allreduce, 8 * items), sum,
                         bytes, bytes, items, 8 * items);
    require(values[items - 1] == 3 * round + 3, "the sum");
  }
}

// Rank 2 moves the others, and meanwhile takes their slots away.
template <bool is_hasty> static void moves(unsigned rank) {
  shm::QueueSlot slot;
  slot.thread_ = rank + 1;
  slot.cpu_ = rank == 2 ? 1 : 0;
  shm::RunQueue &busy = shared.queues.of_cpu[0];
  for (int lap = 0; lap < 2; ++lap) {
    if (rank == 2) {
      slot.take(busy, 0, shm::QueueSlot::Asleep);
      busy.members = 0;
      continue;
    }
    require(slot.join(), "room");
    slot.begin_doze(shm::QueueSlot::Yielding);
    give_way();
    if (!is_hasty)
      slot.end_doze();
    require(!shared.is_narrowed[rank], "the thread's own affinity");
  }
}

int main(int argc, char **argv) {
  // So that every wait goes straight to sleep.
  spin_limit = 0;
  own_yield_pause.end = INT64_MAX;
  shm::run_queues = &shared.queues;
  const std::string_view name = argv[1];
  const std::map<std::string_view, void (*)(unsigned)> models{
      {"completion", completion<false>},
      {"tickets", completion<true>},
      {"board", board},
      {"copies", board},
      {"move", moves<false>},
      {"hasty-move", moves<true>}};
  const Model model{argv[1], &shared, sizeof shared, models.at(name)};
  make_ranks(name == "copies");
  return check(model, argc > 2 ? Loads::WithoutFences : Loads::AsWritten) ? 0
                                                                          : 1;
}
