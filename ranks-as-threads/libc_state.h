// The hidden state of libc's random numbers and strtok.

#pragma once

#include <cstdint>
#include <cstdlib>
#include <mutex>

namespace weft::ranks {

struct LibcState {
  LibcState();

  std::mutex random_mutex; // as in libc, random is thread safe and the others are not
  random_data random{};
  std::int32_t random_table[32];
  drand48_data rand48{};
  char *strtok_position = nullptr;
};

} // namespace weft::ranks
