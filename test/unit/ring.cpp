// RUN: %unitxx -O1 -fno-access-control -ffunction-sections -Wl,--gc-sections \
// RUN:   %s %{source}/mpi-bridge/{base/backoff,base/machine,shm/ring}.cpp -o %t
// RUN: %run %t | FileCheck %s
// CHECK: all hold

#include "shm/ring.h"

#include "expect.h"

#include <deque>
#include <memory>
#include <random>
#include <sys/mman.h>
#include <thread>
#include <vector>

using namespace weft;

static std::byte byte_at(int number, std::size_t index) {
  return static_cast<std::byte>(number * 31 + index);
}

static Header header_for(int writer, int number, std::size_t size) {
  return {{0, writer, number}, static_cast<std::uint16_t>(size), {}, 0, 0, 0};
}

static bool push(Ring &ring, int writer, int number, std::size_t size) {
  return ring.try_push(header_for(writer, number, size), [&](std::byte *to) {
    for (std::size_t index = 0; index < size; ++index)
      to[index] = byte_at(number, index);
  });
}

static bool pop(Ring &ring, Header &result) {
  return ring.pop([&](const Header &header, const std::byte *payload) {
    result = header;
    for (std::size_t index = 0; index < header.size; ++index)
      EXPECT(payload[index] == byte_at(header.envelope.tag, index));
  });
}

static std::size_t random_size(std::mt19937 &random) {
  return random() % (random() % 4 != 0 ? 2 * inline_limit : payload_limit + 1);
}

static void behaves_as_a_queue(unsigned seed) {
  std::mt19937 random(seed);
  const auto ring = std::make_unique<Ring>();
  std::deque<Header> model;
  for (int step = 0; step < 20000; ++step) {
    // Phases that fill the ring, and phases that empty it.
    if (random() % 10 < (step / 2000 % 2 != 0 ? 3U : 7U)) {
      const std::size_t size = seed % 2 != 0 ? random_size(random) : 8;
      if (push(*ring, 0, step, size))
        model.push_back(header_for(0, step, size));
      else
        EXPECT(model.size() >= Ring::arena_size / payload_limit - 2);
    } else if (Header got{}; pop(*ring, got)) {
      EXPECT(!model.empty() && got.envelope == model.front().envelope &&
             got.size == model.front().size);
      model.pop_front();
    } else {
      EXPECT(model.empty());
    }
    EXPECT(model.size() <= Ring::slot_count);
    EXPECT(ring->is_drained() == model.empty());
  }
}

// Short payloads leave the annex untouched. Long ones come to use all of it,
// and no more.
static void annex_is_for_long_payloads(std::uint32_t annex) {
  std::mt19937 random(annex);
  const std::size_t size = sizeof(Ring) + annex + payload_limit;
  auto *const memory =
      static_cast<std::byte *>(mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  Ring &ring = *reinterpret_cast<Ring *>(memory);
  ring.set_annex(annex);
  const auto end_of_use_after = [&](std::size_t shortest, std::size_t longest) {
    Header got{};
    for (int number = 0; number < 8000; ++number)
      while (!push(ring, 0, number, shortest + random() % (longest - shortest)))
        for (unsigned pops = 1 + random() % 9; pops != 0 && pop(ring, got);
             --pops) {
        }
    std::size_t end = size;
    while (memory[end - 1] == std::byte{})
      --end;
    return end;
  };
  EXPECT(end_of_use_after(0, 2048) <= sizeof(Ring));
  const std::size_t end = end_of_use_after(3000, payload_limit);
  EXPECT(end <= sizeof(Ring) + annex &&
         end + payload_limit > sizeof(Ring) + annex);
  munmap(memory, size);
}

// The first writer is stopped between its claim and its stamp.
static void unfinished_packet_holds_later_ones_back() {
  const auto ring = std::make_unique<Ring>();
  Header got{};
  ring->try_push(header_for(0, 0, 0), [&](std::byte *) {
    EXPECT(push(*ring, 1, 1, 100));
    EXPECT(!pop(*ring, got) && !ring->is_drained());
  });
  EXPECT(pop(*ring, got) && got.envelope.source == 0);
  EXPECT(pop(*ring, got) && got.envelope.source == 1);
}

static void each_writer_keeps_its_order() {
  constexpr int writers = 4, packets = 20000;
  const auto ring = std::make_unique<Ring>();
  std::vector<std::jthread> threads;
  threads.reserve(writers);
  for (int writer = 0; writer < writers; ++writer)
    threads.emplace_back([&, writer] {
      std::mt19937 random(writer);
      for (int number = 0; number < packets; ++number)
        while (!push(*ring, writer, number, random_size(random)))
          std::this_thread::yield();
    });
  std::array<int, writers> expected{};
  for (int left = writers * packets; left > 0; --left) {
    Header got{};
    while (!pop(*ring, got))
      std::this_thread::yield();
    EXPECT(got.envelope.tag == expected[got.envelope.source]++);
  }
}

// Holds a funnel's first writer back until all have joined it. Returns how many
// got their packet in.
static int push_as_batch(Ring &ring, int writers, int number) {
  auto &funnel = ring.funnels_[0];
  --funnel.left_;
  const std::uint64_t before = funnel.asked_;
  std::atomic<int> pushed = 0;
  std::vector<std::jthread> threads(writers);
  for (int writer = 0; writer < writers; ++writer)
    threads[writer] = std::jthread([&, writer] {
      Ring::rivalry_ = {&ring, 0};
      pushed +=
          push(ring, writer, number + writer, (number + writer) * 73 % 513);
    });
  while (static_cast<int>(funnel.asked_ - before) != writers)
    std::this_thread::yield();
  ++funnel.left_;
  threads.clear();
  return pushed;
}

// They come to lie across the end of the slots and of the arena, and the
// funnel's sums wrap around.
static void batches_keep_their_packets_apart() {
  constexpr int writers = 12;
  const auto ring = std::make_unique<Ring>();
  auto &funnel = ring->funnels_[0];
  funnel.asked_ = funnel.served_ = funnel.left_ = -100;
  Header got{};
  for (int number = 0; number < 100 * writers; number += writers) {
    EXPECT(push_as_batch(*ring, writers, number) == writers);
    unsigned seen = 0;
    while (pop(*ring, got))
      seen += 1U << got.envelope.source;
    EXPECT(seen == (1U << writers) - 1);
  }
  // Of a batch that does not fit, as many get in as there is room for.
  for (unsigned slot = 0; slot < Ring::slot_count - 5; ++slot)
    EXPECT(push(*ring, 0, 0, 8));
  EXPECT(push_as_batch(*ring, writers, 0) == 5);
  for (unsigned slot = 0; slot < Ring::slot_count; ++slot)
    EXPECT(pop(*ring, got));
  EXPECT(ring->is_drained());
}

int main() {
  for (unsigned seed = 0; seed < 10; ++seed) {
    fprintf(stderr, "seed %u\n", seed);
    behaves_as_a_queue(seed);
  }
  annex_is_for_long_payloads(1 << 20);
  annex_is_for_long_payloads(Ring::largest_arena - Ring::arena_size);
  unfinished_packet_holds_later_ones_back();
  each_writer_keeps_its_order();
  batches_keep_their_packets_apart();
  puts("all hold");
}
