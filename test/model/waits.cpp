// No wake-up is lost under the C++ memory model, with the bridge's own wait
// loop, doorbells and board. A sleep has no time limit here.
// UNSUPPORTED: sanitize-address, sanitize-undefined, sanitize-thread
// RUN: relacy=$(%python %{source}/tools/fetch_source.py relacy)
// RUN: %{cxx} -std=c++20 -O1 -w -isystem "$relacy" -c %S/Inputs/checker.cpp -o %t.checker.o
// RUN: %unitxx -O1 -fsanitize=thread -ffunction-sections -fno-access-control -Wno-invalid-offsetof -c %s -o %t.o
// RUN: %unitxx %t.o %t.checker.o -Wl,--gc-sections,--wrap=syscall -o %t
// RUN: for model in completion board copies; do %run %t $model || exit; done

// Both fail without their fences.
// RUN: for model in completion board; do not %run %t $model unfenced | grep 'breaks this: every thread ends' || exit; done

#include "Inputs/checker.h"

// NOLINTBEGIN(bugprone-suspicious-include)
#include "coll/board.cpp"
#include "p2p/wait.cpp"
#include "progress/wait_loop.cpp"
#include "shm/doorbell.cpp"
// NOLINTEND(bugprone-suspicious-include)

using namespace weft;
using coll::Board;

// What that code calls beyond itself. No message ever arrives.
Nanoseconds weft::yield_core() { return give_way(), 0; }
bool weft::progress(Endpoint &, const Request *, Intake) { return false; }
bool weft::progress_elsewhere() { return false; }
void weft::shm::alarm_progress_thread(int /*process*/) {}
int weft::usable_cpu_count() { std::abort(); }
std::optional<double> weft::cpu_quota() { std::abort(); }
int weft::shm::processes_on_node() { std::abort(); }
int weft::shm::processes_on_own_cpus() { std::abort(); }
bool weft::shm::has_other_session_on_own_cpus() { std::abort(); }
void weft::nudge_host() {}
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
} shared;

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
static void completion(unsigned rank) {
  const unsigned next = (rank + 1) % ranks;
  for (int lap = 1; lap <= 3; ++lap) {
    wait_until(*endpoints[rank], [&] {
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

int main(int argc, char **argv) {
  // So that every wait goes straight to sleep.
  spin_limit = 0;
  no_yields_until = INT64_MAX;
  const std::string_view name = argv[1];
  const Model model{argv[1], &shared, sizeof shared,
                    name == "completion" ? completion : board};
  make_ranks(name == "copies");
  return check(model, argc > 2 ? Loads::WithoutFences : Loads::AsWritten) ? 0
                                                                          : 1;
}
