// The lock-free protocols are right under the C++ memory model, and so also on
// processors that order less than x86. This runs the bridge's own code.
// UNSUPPORTED: sanitize-address, sanitize-undefined, sanitize-thread
// RUN: relacy=$(%python %{source}/tools/fetch_source.py relacy)
// RUN: %{cxx} -std=c++20 -O1 -w -isystem "$relacy" -c %S/Inputs/checker.cpp -o %t.checker.o
// RUN: %unitxx -O1 -fsanitize=thread -ffunction-sections -fno-access-control -c %s -o %t.o
// RUN: %unitxx %t.o %t.checker.o -Wl,--gc-sections,--wrap=syscall -o %t
// RUN: for model in ring batches funnel pipeline wake-up fastbox shared-copy; do %run %t $model || exit; done

// Each model fails if its loads are weaker.
// RUN: for model in ring batches funnel pipeline fastbox shared-copy; do not %run %t $model relaxed | grep 'breaks this' || exit; done
// RUN: not %run %t wake-up acquire | grep 'breaks this: every thread ends'

#include "Inputs/checker.h"

// NOLINTBEGIN(bugprone-suspicious-include)
#include "coll/fastbox.cpp"
#include "shm/doorbell.cpp"
#include "shm/ring.cpp"
// NOLINTEND(bugprone-suspicious-include)

using namespace weft;

// What that code calls beyond itself.
void Backoff::give_way() { ::give_way(); }
void weft::shm::alarm_progress_thread(int /*process*/) {}
void weft::shm::note_ready(Ticket /*ticket*/) { std::abort(); }
Mailbox &weft::shm::connect(int, std::uint32_t) { std::abort(); }
void Buffer::gather(void *, std::size_t, std::size_t) const { std::abort(); }
void Buffer::scatter(const void *, std::size_t, std::size_t) const {
  std::abort();
}

static struct {
  Ring ring;
  coll::Fastbox box;
  std::array<char, 3> copied;
  Funnel<std::uint64_t> funnel;
  std::atomic<std::uint64_t> counter;
  std::array<char, 12> owners;
} shared;

static bool claims_in_batches = false;

static Header header_from(unsigned writer, int number, std::size_t size,
                          PacketKind kind) {
  return {{0, static_cast<int>(writer), number},
          static_cast<std::uint16_t>(size),
          kind,
          0,
          0,
          0};
}

static std::byte mark_of(const Envelope &envelope) {
  return static_cast<std::byte>(1 + 16 * envelope.source + envelope.tag);
}

// Two of these fill the arena, so its bytes pass from one writer to the other.
static bool try_push(unsigned writer, int number) {
  std::size_t size = number == 1 ? 8 : Ring::arena_size / 2 - 64;
  if (claims_in_batches) {
    Ring::rivalry_ = {&shared.ring, 0};
    size = number == 3 ? 100 : size;
  }
  const Header header = header_from(writer, number, size, PacketKind::Eager);
  return shared.ring.try_push(
      header, [&](std::byte *to) { *to = mark_of(header.envelope); });
}

static bool try_pop(std::array<int, 3> &taken) {
  return shared.ring.pop([&](const Header &header, const std::byte *payload) {
    require(header.envelope.tag == taken[header.envelope.source]++,
            "each writer's order");
    require(*payload == mark_of(header.envelope), "the payload");
  });
}

static void two_writers(unsigned thread) {
  constexpr int packets = 4;
  std::array<int, 3> taken{};
  for (int number = 0; number < (thread == 0 ? 2 * packets : packets); ++number)
    while (!(thread == 0 ? try_pop(taken) : try_push(thread, number)))
      give_way();
}

static void two_writers_in_batches(unsigned thread) {
  claims_in_batches = true;
  two_writers(thread);
}

// The parts fill the counter's range, and none is given out twice.
static void funnel(unsigned thread) {
  const std::uint64_t amount = 1 + thread;
  for (int round = 0; round < 2; ++round) {
    const auto part = shared.funnel.join(amount, [](std::uint64_t sum) {
      return shared.counter.fetch_add(sum, std::memory_order_relaxed) + sum;
    });
    const std::uint64_t end = part.grant - part.behind;
    require(end >= amount && end <= shared.owners.size(), "no gap");
    for (std::uint64_t at = end - amount; at < end; ++at)
      require(++shared.owners[at] == 1, "one owner");
  }
}

static void pipeline(unsigned thread) {
  const Header header =
      header_from(thread, 0, sizeof(Pipeline), PacketKind::Pipelined);
  const auto write = [](std::byte *to, std::size_t offset, std::size_t) {
    *to = static_cast<std::byte>(offset + 1);
  };
  const auto read = [](const std::byte *bytes, std::size_t offset,
                       std::size_t size) {
    for (std::size_t at = 0; at < size; ++at)
      require(bytes[at] == static_cast<std::byte>(offset + at + 1),
              "the payload");
  };
  if (thread != 0)
    return require(shared.ring.try_push_pipelined(header, 3, {1, 1}, write),
                   "room");
  for (int packets = 0; packets < 2; ++packets)
    while (!shared.ring.pop([&](const Header &, const std::byte *payload) {
      reinterpret_cast<const Pipeline *>(payload)->read(read);
    }))
      give_way();
}

// As Mailbox::write and WaitLoop::sleep.
static void wake_up(unsigned thread) {
  Doorbell doorbell(shared.ring.signals().doorbell, 0);
  if (thread != 0) {
    require(try_push(thread, 0), "room");
    return doorbell.ring_after_fence();
  }
  for (std::array<int, 3> taken{}; taken[1] + taken[2] < 2;) {
    if (try_pop(taken))
      continue;
    if (const std::uint32_t armed = doorbell.arm(); shared.ring.is_drained())
      doorbell.sleep(armed, second);
    else
      give_way();
  }
}

// Each side sends words and longer messages, at times two before it receives.
static void fastbox(unsigned thread) {
  if (thread == 2)
    return;
  alignas(Datatype) static std::array<std::byte, sizeof(Datatype)> storage;
  auto &bytes = *reinterpret_cast<Datatype *>(storage.data());
  const_cast<MPI_Count &>(bytes.size) = 1;
  bytes.dense = true;
  Doorbell doorbell(shared.ring.signals().doorbell, 0);
  auto &end = *new (alloca(sizeof(coll::FastboxEnd))) coll::FastboxEnd;
  end.side_ = static_cast<int>(thread);
  end.use_box(&shared.box);
  end.bell_ = &doorbell;
  end.is_open_ = true;

  const auto size_of = [](unsigned id) -> MPI_Count {
    return id % 4 == 3 ? 16 : 8;
  };
  for (unsigned sent = 0, taken = 0; taken < 9;) {
    for (const unsigned goal = taken + 1 + (taken + thread) % 2; sent < goal;
         ++sent) {
      std::array<std::uint64_t, 2> data{100 * thread + sent, sent};
      while (!end.try_send(sent + 1, 0, {&data, size_of(sent), &bytes}, false))
        give_way();
    }
    std::array<std::uint64_t, 2> data{};
    while (!end.try_receive(taken + 1, 0, {&data, size_of(taken), &bytes}))
      give_way();
    require(data[0] == 100 * (1 - thread) + taken++, "the payload");
  }
}

static void shared_copy(unsigned thread) {
  SharedCopy &copy = shared.ring.shared_copy();
  const auto copy_piece = [](std::size_t offset, std::size_t) {
    return ++shared.copied[offset / cache_line] == 1;
  };
  SharedCopy::Ticket ticket{};
  if (thread == 0) {
    ticket = copy.begin(3 * cache_line, 3, true);
    shared.ring.try_push(
        header_from(0, 0, sizeof ticket, PacketKind::CopyHelp),
        [&](std::byte *to) { std::memcpy(to, &ticket, sizeof ticket); });
    require(copy.finish(ticket, copy_piece), "each piece once");
    require(shared.copied[0] + shared.copied[1] + shared.copied[2] == 3,
            "all pieces");
  } else if (thread == 1) {
    while (!shared.ring.pop([&](const Header &, const std::byte *payload) {
      std::memcpy(&ticket, payload, sizeof ticket);
    }))
      give_way();
    copy.help(ticket, copy_piece);
  }
}

int main(int argc, char **argv) {
  spin_limit = 0; // so that every wait gives way
  const std::map<std::string_view, void (*)(unsigned)> models{
      {"ring", two_writers},       {"batches", two_writers_in_batches},
      {"funnel", funnel},          {"pipeline", pipeline},
      {"wake-up", wake_up},        {"fastbox", fastbox},
      {"shared-copy", shared_copy}};
  const std::map<std::string_view, Loads> loads{
      {"", Loads::AsWritten},
      {"acquire", Loads::AtMostAcquire},
      {"relaxed", Loads::Relaxed}};
  const Model model{argv[1], &shared, sizeof shared, models.at(argv[1])};
  return check(model, loads.at(argc > 2 ? argv[2] : "")) ? 0 : 1;
}
