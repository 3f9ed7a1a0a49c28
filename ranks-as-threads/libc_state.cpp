#include "libc_state.h"

#include "linkage.h"
#include "rank.h"

#include <cstring>
#include <ctime>

namespace weft::ranks {

LibcState::LibcState() {
  initstate_r(1, reinterpret_cast<char *>(random_table), sizeof random_table, &random);
  // libc would set the multiplier on first use, in a race between inner threads.
  unsigned short unseeded[3] = {};
  seed48_r(unseeded, &rand48);
}

namespace {

LibcState &state() {
  static LibcState outside_ranks;
  return current_rank ? current_rank->libc : outside_ranks;
}

// Runs `change` on the generator. Returns its earlier table, or null if `change` fails.
template <class Change> char *change_generator(Change change) {
  const std::lock_guard lock(state().random_mutex);
  char *earlier = reinterpret_cast<char *>(state().random.state - 1);
  return change(&state().random) == 0 ? earlier : nullptr;
}

template <class Result, class Generator, class... Seed>
Result draw48(Generator generator, Seed... seed) {
  Result result;
  generator(seed..., &state().rand48, &result);
  return result;
}

thread_local std::tm broken_down_time;
thread_local char time_text[26];

} // namespace
} // namespace weft::ranks

using namespace weft::ranks;

WEFT_REPLACES long random() noexcept {
  std::int32_t result;
  change_generator([&](random_data *data) { return random_r(data, &result); });
  return result;
}
WEFT_REPLACES void srandom(unsigned seed) noexcept {
  change_generator([&](random_data *data) { return srandom_r(seed, data); });
}
WEFT_REPLACES char *initstate(unsigned seed, char *table, std::size_t size) noexcept {
  return change_generator([&](random_data *data) { return initstate_r(seed, table, size, data); });
}
WEFT_REPLACES char *setstate(char *table) noexcept {
  return change_generator([&](random_data *data) { return setstate_r(table, data); });
}
WEFT_REPLACES int rand() noexcept { return static_cast<int>(random()); }
WEFT_REPLACES void srand(unsigned seed) noexcept { srandom(seed); }

WEFT_REPLACES double drand48() noexcept { return draw48<double>(drand48_r); }
WEFT_REPLACES long lrand48() noexcept { return draw48<long>(lrand48_r); }
WEFT_REPLACES long mrand48() noexcept { return draw48<long>(mrand48_r); }
WEFT_REPLACES double erand48(unsigned short seed[3]) noexcept {
  return draw48<double>(erand48_r, seed);
}
WEFT_REPLACES long nrand48(unsigned short seed[3]) noexcept {
  return draw48<long>(nrand48_r, seed);
}
WEFT_REPLACES long jrand48(unsigned short seed[3]) noexcept {
  return draw48<long>(jrand48_r, seed);
}
WEFT_REPLACES void srand48(long seed) noexcept { srand48_r(seed, &state().rand48); }
WEFT_REPLACES void lcong48(unsigned short parameters[7]) noexcept {
  lcong48_r(parameters, &state().rand48);
}
WEFT_REPLACES unsigned short *seed48(unsigned short seed[3]) noexcept {
  seed48_r(seed, &state().rand48);
  return state().rand48.__old_x;
}

WEFT_REPLACES char *strtok(char *text, const char *separators) noexcept {
  return strtok_r(text, separators, &state().strtok_position);
}

// These only return a static buffer, so one for each thread will do.

WEFT_REPLACES std::tm *gmtime(const std::time_t *time) noexcept {
  return gmtime_r(time, &broken_down_time);
}
WEFT_REPLACES std::tm *localtime(const std::time_t *time) noexcept {
  tzset();
  return localtime_r(time, &broken_down_time);
}
// NOLINTBEGIN(bugprone-unsafe-functions): the program chose them.
WEFT_REPLACES char *asctime(const std::tm *time) noexcept { return asctime_r(time, time_text); }
WEFT_REPLACES char *ctime(const std::time_t *time) noexcept { return asctime(localtime(time)); }
// NOLINTEND(bugprone-unsafe-functions)
