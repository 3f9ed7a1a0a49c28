#include "diagnostics/entry_check.h"

#include "net/control.h"

namespace weft {
namespace {

constexpr Nanoseconds query_interval = 500 * millisecond;
constexpr std::size_t processes_per_query = 8;

struct Query {
  Context parent_id; // 0 at the first entry
  Context nonce;     // 0 if the sender did not wait for an exchange
  std::uint64_t entry;
  int team_size;
};

struct Summary {
  Context parent_id;
  std::uint64_t entries;
  std::uint64_t promised_digest;
};

struct Checks {
  std::mutex mutex;
  std::vector<std::pair<int, Summary>> early_summaries;
  bool finalizing = false;
  Nanoseconds last_query = 0;
  std::size_t queries = 0;
};

// Never destroyed: the progress thread may look while the program exits.
Checks &checks = *new Checks;

const Parent *find_parent(Context id) {
  for (const Parent *parent : Parent::all())
    if (id != 0 && parent->log.parent_id == id)
      return parent;
  return nullptr;
}

[[noreturn]] void end_for_broken_promise(const Parent &parent, const std::string &detail) {
  fatal("the `uniform` promise is broken, at or before the region at %s: %s; give all processes "
        "the same team size, or drop `uniform`",
        parent.where, detail.c_str());
}

// Whether this process has finished the exchange that the sender waited for.
bool has_exchanged(int sender, const Query &query, const Parent *parent) {
  if (query.parent_id == 0)
    return newest_exchange_with(sender) >= query.nonce;
  return query.entry <= (parent != nullptr ? parent->log.last_exchange.load()
                                           : last_exchange_of_dissolved(query.parent_id));
}

void answer_query(int sender, const ControlPayload &payload) {
  const auto query = load_as<Query>(payload.data());
  const Parent *parent = find_parent(query.parent_id);
  // Read first: an entry is counted only after its exchange has been noted.
  const std::uint64_t entries = parent != nullptr ? parent->log.entries.load() : 0;
  const std::lock_guard guard(checks.mutex);
  if (query.nonce != 0 && has_exchanged(sender, query, parent))
    return; // the wait has ended since
  if (entries < query.entry) {
    if (checks.finalizing && (parent != nullptr || query.nonce != 0))
      fatal("process %d has reached MPI_Finalize, but process %d %s; entering a region is "
            "collective, so every process of the parent must enter it",
            process.rank, sender,
            query.nonce != 0 ? "waits to enter a region" : "waits inside a region");
    return;
  }
  const int mine = parent->log.team_sizes[query.entry % EntryLog::depth];
  const bool is_remembered = parent->log.entries - query.entry < EntryLog::depth - 1;
  if (is_remembered && mine != query.team_size)
    end_for_broken_promise(*parent, format("process %d has %d threads, but process %d has %d",
                                           process.rank, mine, sender, query.team_size));
  if (query.nonce != 0)
    end_for_broken_promise(*parent, format("process %d relies on it, but process %d waits to agree "
                                           "on a team of %d",
                                           process.rank, sender, query.team_size));
}

void compare_summary(int sender, const Summary &theirs) {
  const Parent *parent = find_parent(theirs.parent_id);
  if (parent == nullptr)
    return;
  if (parent->log.entries != theirs.entries)
    fatal("process %d has reached MPI_Finalize after %lu regions, but process %d after %lu; "
          "entering a region is collective, so every process of the parent must enter it",
          process.rank, parent->log.entries.load(), sender, theirs.entries);
  if (parent->log.promised_digest != theirs.promised_digest)
    end_for_broken_promise(
        *parent, format("processes %d and %d had teams of different sizes", process.rank, sender));
}

void take_summary(int sender, const ControlPayload &payload) {
  const auto summary = load_as<Summary>(payload.data());
  const std::lock_guard guard(checks.mutex);
  if (checks.finalizing)
    compare_summary(sender, summary);
  else
    checks.early_summaries.emplace_back(sender, summary);
}

int process_after(const Parent &parent, std::size_t steps) {
  return parent.processes[(parent.rank + steps) % parent.processes.size()];
}

} // namespace

void start_entry_checks() {
  static constinit struct Listener final : ControlListener {
    void receive(int sender, ControlKind kind, ControlPayload payload) override {
      (kind == ControlKind::EntryQuery ? answer_query : take_summary)(sender, payload);
    }
  } listener;
  listener.listen_for({ControlKind::EntryQuery, ControlKind::EntrySummary});
}

void question_entry(Parent &parent) {
  const Context nonce = parent.log.open_exchange;
  if (nonce == 0 && !(parent.log.is_promised && parent.is_claimed()))
    return;
  const Query query{parent.log.parent_id, nonce, parent.log.entries + (nonce != 0 ? 1 : 0),
                    parent.team_size};
  const std::lock_guard guard(checks.mutex);
  if (now() - checks.last_query < query_interval)
    return;
  checks.last_query = now();
  // The next process always: some waiting process is followed by one that does not wait.
  const std::size_t others = parent.processes.size() - 1;
  send_control(process_after(parent, 1), ControlKind::EntryQuery, query);
  for (std::size_t extra = 1; extra < std::min(others, processes_per_query); ++extra)
    send_control(process_after(parent, 2 + checks.queries++ % (others - 1)),
                 ControlKind::EntryQuery, query);
}

void begin_final_entry_checks() {
  const std::lock_guard guard(checks.mutex);
  checks.finalizing = true;
  for (const auto &[sender, summary] : checks.early_summaries)
    compare_summary(sender, summary);
  for (const Parent *parent : Parent::all())
    if (const EntryLog &log = parent->log; log.parent_id != 0)
      send_control(process_after(*parent, 1), ControlKind::EntrySummary,
                   Summary{log.parent_id, log.entries, log.promised_digest});
}

} // namespace weft
