#include "caches.h"

#include "cores.h"

#include <array>
#include <bitset>
#include <cstdint>
#include <cstdio>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

extern "C" const char __executable_start;

namespace simulation {
namespace {

// In nanoseconds. The first three are hand-overs: within a die, within a socket, and between
// sockets. An access that hits also stands for the instructions around it.
struct {
  double near = 40, far = 190, sockets = 380;
  double access = 0.2, locked = 2.5, pause = 17;
  double waits = 0;
} options;

constexpr std::size_t line_size = 64;
constexpr std::size_t lines_in_page = 64;
constexpr std::size_t bytes_in_access = 32;
constexpr std::size_t most_transfers_in_flight = 16;
// What it takes to leave a spin that does not pause. The time of a hand-over is measured with such
// a loop, and so includes this.
constexpr double spin_exit = 4;
constexpr int lines_read_ahead = 2;
// A core that hits may run this far ahead of the others, which saves most switches.
constexpr double longest_lead = 8;
constexpr double longest_lead_without_caches = 2000;

using Cores = std::bitset<core_count>;

enum class Purpose : std::uint8_t { Read, Write };

struct Line {
  bool is_held_by(int core, Purpose purpose) const {
    return holders[core] && (purpose == Purpose::Read || is_exclusive);
  }

  Cores holders;
  bool is_exclusive = false;
  int writer = -1;
  Moment written; // when the last store becomes visible

  // As they will be once all transfers that have been asked for are over.
  Cores promised;
  Moment quiet;
  Moment next_between_dies;
  std::vector<Moment> next_in_die;
};

struct Transfer {
  const Line *line;
  double midpoint; // when the earlier holders learn of it
  Moment end;
  std::uint64_t stored_bytes = 0; // which the core can load before the end
};

struct Cache {
  std::vector<Transfer> in_flight;
  Moment stores_visible;
  std::array<std::uintptr_t, 8> recent_misses{};
  unsigned miss_count = 0;
  bool is_ignored = false;
  const volatile void *last_load = nullptr;
};

std::array<Cache, core_count> caches;
std::map<const void *, double> waits_by_site;

Cache &own_cache() { return caches[running->index]; }

Line &line_at(std::uintptr_t number) {
  using Page = std::array<Line, lines_in_page>;
  static std::unordered_map<std::uintptr_t, Page> pages;
  static constinit std::array<std::pair<std::uintptr_t, Page *>, 4093> recent{};
  const std::uintptr_t page = number / lines_in_page;
  auto &entry = recent[page % recent.size()];
  if (entry.first != page)
    entry = {page, &pages[page]};
  return (*entry.second)[number % lines_in_page];
}

Cores group_around(int core, int size) {
  return ~Cores() >> (core_count - size) << (core / size * size);
}

// A reader needs the nearest copy, and a writer has to reach the farthest. A line that nobody has
// used comes from memory, which counts as far.
double hand_over_time(const Line &line, Purpose purpose) {
  const Cores others = Cores(line.promised).reset(running->index);
  const auto is_within = [&](int size) {
    const Cores inside = others & group_around(running->index, size);
    return inside.any() && (purpose == Purpose::Read || inside == others);
  };
  if (is_within(cores_in_die))
    return options.near;
  return others.none() || is_within(cores_in_socket) ? options.far : options.sockets;
}

// Takes the line's next turn for the running core.
Transfer ask_for(Line &line, Purpose purpose) {
  line.next_in_die.resize(core_count / cores_in_die);
  Moment &next_in_die = line.next_in_die[running->index / cores_in_die];
  const bool is_in_die = (line.promised & group_around(running->index, cores_in_die)).any();
  const Moment turn = purpose == Purpose::Write ? line.quiet
                      : is_in_die               ? next_in_die
                                                : line.next_between_dies;
  const Moment start = latest(running->clock, latest(turn, line.written));
  const double time = std::max(hand_over_time(line, purpose) - spin_exit, 0.0) / 2;
  const Moment end{start.nanoseconds + time, start.transfers + 1};
  line.quiet = latest(line.quiet, end);
  next_in_die = end;
  if (purpose == Purpose::Write || !is_in_die)
    line.next_between_dies = end;
  if (purpose == Purpose::Write)
    line.promised.reset();
  line.promised.set(running->index);
  return {&line, start.nanoseconds + time / 2, end};
}

void take(Line &line, Purpose purpose) {
  line.is_exclusive = purpose == Purpose::Write;
  if (line.is_exclusive)
    line.holders.reset();
  line.holders.set(running->index);
}

// Null unless the line is still on its way to the running core.
Transfer *transfer_of(const Line &line) {
  std::vector<Transfer> &in_flight = own_cache().in_flight;
  std::erase_if(in_flight, [](const Transfer &each) {
    return each.end.nanoseconds <= running->clock.nanoseconds;
  });
  const auto found = std::ranges::find(in_flight, &line, &Transfer::line);
  return found != in_flight.end() ? &*found : nullptr;
}

void prefetch(Line &line, Purpose purpose) {
  if (line.is_held_by(running->index, purpose) ||
      latest(line.quiet, line.written).nanoseconds > running->clock.nanoseconds ||
      transfer_of(line) != nullptr || own_cache().in_flight.size() == most_transfers_in_flight)
    return;
  own_cache().in_flight.push_back(ask_for(line, purpose));
  take(line, purpose);
}

// The processor follows a core that reads one line after another.
void follow_stream(std::uintptr_t number) {
  Cache &cache = own_cache();
  auto &recent = cache.recent_misses;
  const auto stream = std::ranges::find(recent, number - 1);
  if (stream == recent.end())
    return;
  *stream = number;
  for (int ahead = 1; ahead <= lines_read_ahead; ++ahead)
    prefetch(line_at(number + ahead), Purpose::Read);
}

void note_miss(std::uintptr_t number) {
  Cache &cache = own_cache();
  if (std::ranges::find(cache.recent_misses, number) == cache.recent_misses.end())
    cache.recent_misses[cache.miss_count++ % cache.recent_misses.size()] = number;
}

void await_line(Line &line, Purpose purpose) {
  const Transfer transfer = ask_for(line, purpose);
  wait_until(transfer.midpoint);
  // The holder has stored more meanwhile, behind stores to other lines.
  while (line.written.nanoseconds > running->clock.nanoseconds)
    wait_until(line.written.nanoseconds);
  take(line, purpose);
  running->clock = latest(running->clock, transfer.end);
}

// True if the running core has the line. Otherwise it is the next to act.
bool hits(const Line &line, Purpose purpose) {
  let_others_catch_up(line.is_held_by(running->index, purpose) ? longest_lead : 0);
  return line.is_held_by(running->index, purpose);
}

// True if it hits.
bool load_line(std::uintptr_t number, std::uint64_t bytes) {
  Line &line = line_at(number);
  const bool is_hit = hits(line, Purpose::Read);
  if (line.writer != running->index && line.writer >= 0)
    follow_stream(number);
  if (!is_hit) {
    note_miss(number);
    await_line(line, Purpose::Read);
  } else if (const Transfer *transfer = transfer_of(line);
             transfer != nullptr && (bytes & ~transfer->stored_bytes) != 0) {
    running->clock = latest(running->clock, transfer->end);
  }
  if (line.writer != running->index)
    running->clock.transfers = std::max(running->clock.transfers, line.written.transfers + 1);
  return is_hit;
}

// The store is made in real memory at once, so the other cores must lose the line at once, and
// those that have asked for it earlier must have had their turn.
void store_line(std::uintptr_t number, std::uint64_t bytes) {
  Line &line = line_at(number);
  Cache &cache = own_cache();
  if (!hits(line, Purpose::Write)) {
    if (transfer_of(line); cache.in_flight.size() == most_transfers_in_flight) {
      running->clock = latest(running->clock, cache.in_flight.front().end);
      let_others_catch_up();
    }
    const bool is_busy = line.quiet.nanoseconds > running->clock.nanoseconds;
    const Transfer transfer = ask_for(line, Purpose::Write);
    if (is_busy)
      wait_until(transfer.midpoint);
    take(line, Purpose::Write);
    std::erase_if(cache.in_flight, [&](const Transfer &each) { return each.line == &line; });
    cache.in_flight.push_back(transfer);
  }
  cache.stores_visible = latest(cache.stores_visible, running->clock);
  if (Transfer *transfer = transfer_of(line)) {
    transfer->stored_bytes |= bytes;
    cache.stores_visible = latest(cache.stores_visible, transfer->end);
  }
  line.writer = running->index;
  line.written = cache.stores_visible;
}

template <class Access> void charge(const void *site, double cost, Access access) {
  const double start = running->clock.nanoseconds;
  if (own_cache().is_ignored)
    let_others_catch_up(longest_lead_without_caches);
  else
    access();
  if (options.waits != 0 && running->clock.nanoseconds > start)
    waits_by_site[site] += running->clock.nanoseconds - start;
  spend(cost);
}

template <class Access>
void for_each_line(const volatile void *address, std::size_t size, const void *site,
                   Access access) {
  const std::size_t accesses = (size + bytes_in_access - 1) / bytes_in_access;
  charge(site, options.access * static_cast<double>(accesses), [&] {
    for (auto at = reinterpret_cast<std::uintptr_t>(address), end = at + size; at < end;) {
      const std::size_t part = std::min(end - at, line_size - at % line_size);
      access(at / line_size, ~std::uint64_t{0} >> (line_size - part) << at % line_size);
      at += part;
    }
  });
}

Line &line_of(const volatile void *address) {
  return line_at(reinterpret_cast<std::uintptr_t>(address) / line_size);
}

} // namespace

void load(const volatile void *address, std::size_t size, const void *site) {
  const bool is_spinning = std::exchange(own_cache().last_load, address) == address;
  for_each_line(address, size, site, [=](std::uintptr_t number, std::uint64_t bytes) {
    if (!load_line(number, bytes) && is_spinning)
      spend(spin_exit);
  });
}

void store(const volatile void *address, std::size_t size, const void *site) {
  for_each_line(address, size, site, store_line);
}

void read_modify_write(const volatile void *address, const void *site) {
  Line &line = line_of(address);
  charge(site, options.locked, [&] {
    running->clock = latest(running->clock, own_cache().stores_visible);
    if (const Transfer *transfer = transfer_of(line))
      running->clock = latest(running->clock, transfer->end);
    if (!hits(line, Purpose::Write))
      await_line(line, Purpose::Write);
    line.writer = running->index;
    line.written = running->clock;
  });
}

void prefetch_for_write(const void *address) {
  charge(nullptr, options.access, [&] {
    let_others_catch_up();
    prefetch(line_of(address), Purpose::Write);
  });
}

void fence() {
  running->clock = latest(running->clock, own_cache().stores_visible);
  spend(options.locked);
}

void pause() {
  own_cache().last_load = nullptr;
  spend(own_cache().is_ignored ? longest_lead_without_caches : options.pause);
  let_others_catch_up();
}

void ignore_caches(bool on) { own_cache().is_ignored = on; }

void print_waits() {
  std::multimap<double, const void *, std::greater<>> longest;
  for (const auto &[site, nanoseconds] : waits_by_site)
    longest.emplace(nanoseconds, site);
  for (double left = options.waits; const auto &[nanoseconds, site] : longest)
    if (left-- > 0)
      std::printf("waited %.0f ns at %#tx\n", nanoseconds,
                  static_cast<const char *>(site) - 1 - &__executable_start);
}

bool set_node_option(std::string_view name, double value) {
  const std::map<std::string_view, double *> known{
      {"near", &options.near},     {"far", &options.far},       {"sockets", &options.sockets},
      {"access", &options.access}, {"locked", &options.locked}, {"pause", &options.pause},
      {"waits", &options.waits}};
  if (known.contains(name))
    *known.at(name) = value;
  return known.contains(name);
}

} // namespace simulation
