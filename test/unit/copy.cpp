// RUN: %unitxx %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: all hold

#include "base/peer_copy.h"

#include "expect.h"

#include <random>
#include <vector>

using namespace weft;

constexpr std::size_t page = 4096, half = 16 * page;

// The distance within a page decides which way a copy takes.
template <class Copy>
static void moves_exactly_its_bytes(Copy copy, std::size_t shortest = 0) {
  std::mt19937 random(1);
  std::vector<std::byte> before(2 * half);
  for (std::byte &byte : before)
    byte = static_cast<std::byte>(random());
  for (const std::size_t size :
       {0, 1, 64, 127, 769, 2047, 2048, 2049, 8191, 8192, 8193, 16400, 40001})
    for (int distance = -2; distance <= 130 && size >= shortest; ++distance) {
      const std::size_t from = page + random() % page;
      const std::size_t to = from + half + distance;
      std::vector<std::byte> expected = before, memory = before;
      std::copy_n(&before[from], size, &expected[to]);
      copy(&memory[to], &memory[from], size);
      EXPECT(memory == expected);
    }
}

static void a_stage_never_seems_to_overlap() {
  std::vector<std::byte> memory(half);
  for (std::size_t at = 0; at < page; ++at)
    write_staged(
        &memory[at], 1,
        [&](std::byte *stage, std::size_t, std::size_t) {
          *stage = {};
          EXPECT(!seem_to_overlap(&memory[at], stage));
        },
        copy_bytes);
}

int main() {
  moves_exactly_its_bytes(copy_bytes);
  moves_exactly_its_bytes(
      [](std::byte *to, const std::byte *from, std::size_t size) {
        copy_to_peer(to, from, size, nullptr);
      });
  moves_exactly_its_bytes(copy_non_temporal, 64);
  moves_exactly_its_bytes(copy_with_vectors, 64);
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2"))
    moves_exactly_its_bytes(copy_by_32, 64);
#endif
  a_stage_never_seems_to_overlap();
  std::puts("all hold");
}
