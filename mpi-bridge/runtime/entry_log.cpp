// What this process remembers of its regions' entries, for other processes to ask about.

#include "runtime/parent.h"

#include <unordered_map>

namespace weft {
namespace {

// A question about an entry is answered long before so many more parents are gone.
constexpr std::size_t remembered_parents = 4096;

struct Exchanges {
  std::mutex mutex;
  std::unordered_map<int, Context> newest;                 // by process
  std::deque<std::pair<Context, std::uint64_t>> dissolved; // parents, with their last exchange
};

// Never destroyed: the progress thread may look while the program exits.
Exchanges &exchanges = *new Exchanges;

} // namespace

void log_entry(Parent &parent, bool promised) {
  EntryLog &log = parent.log;
  const std::uint64_t entry = log.entries.load(std::memory_order_relaxed) + 1;
  log.team_sizes[entry % EntryLog::depth].store(parent.team_size, std::memory_order_relaxed);
  log.is_promised.store(promised, std::memory_order_relaxed);
  if (promised)
    log.promised_digest.store(log.promised_digest.load(std::memory_order_relaxed) * 0x100000001b3 +
                                  parent.team_size,
                              std::memory_order_relaxed);
  // Pairs with the load in answer_query().
  log.entries.store(entry, std::memory_order_release);
}

void note_exchange_with(int process, Context nonce) {
  const std::lock_guard guard(exchanges.mutex);
  Context &newest = exchanges.newest[process];
  newest = std::max(newest, nonce);
}

Context newest_exchange_with(int process) {
  const std::lock_guard guard(exchanges.mutex);
  return exchanges.newest[process];
}

void note_dissolution(const EntryLog &log) {
  if (log.parent_id == 0)
    return;
  const std::lock_guard guard(exchanges.mutex);
  exchanges.dissolved.emplace_back(log.parent_id, log.last_exchange);
  if (exchanges.dissolved.size() > remembered_parents)
    exchanges.dissolved.pop_front();
}

std::uint64_t last_exchange_of_dissolved(Context parent_id) {
  const std::lock_guard guard(exchanges.mutex);
  for (const auto &[id, last_exchange] : exchanges.dissolved)
    if (id == parent_id)
      return last_exchange;
  return 0;
}

} // namespace weft
