// Random numbers that are the same on every platform. Ranks that hold the same
// generator make the same choices, which is how they agree on a program.

#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <utility>
#include <vector>

inline uint64_t scramble(uint64_t x) {
  x = (x ^ (x >> 32)) * 0xd6e8feb86659fd93;
  x = (x ^ (x >> 32)) * 0xd6e8feb86659fd93;
  return x ^ (x >> 32);
}

class Random {
public:
  explicit Random(uint64_t seed) : state(scramble(seed)) {}

  uint64_t next() { return scramble(state += 0x9e3779b97f4a7c15); }
  int below(int limit) { return static_cast<int>(next() % limit); }
  int between(int low, int high) { return low + below(high - low + 1); }
  bool oneIn(int n) { return below(n) == 0; }

  template <class T> T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  std::vector<int> permutation(int size) {
    std::vector<int> order(size);
    std::iota(order.begin(), order.end(), 0);
    for (int i = size; i > 1; i--)
      std::swap(order[i - 1], order[below(i)]);
    return order;
  }

  // An independent generator. This one does not advance, so each rank may ask
  // for different keys.
  Random of(uint64_t key) const { return Random(state + scramble(key + 1)); }
  // An independent generator, for choices that not every rank makes.
  Random split() { return Random(next()); }

  // A size in bytes, often close to where a transport changes its protocol.
  int messageSize(int limit) {
    int size = oneIn(12)  ? below(limit + 1)
               : oneIn(2) ? below(1 << between(0, 14))
                          : pick({0, 40, 40, 8 << 10, 64 << 10}) + between(-24, 24);
    return size < 0 ? 0 : size < limit ? size : below(limit + 1);
  }

private:
  uint64_t state;
};
