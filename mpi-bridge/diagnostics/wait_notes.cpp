#include "diagnostics/wait_notes.h"

#include "p2p/operation.h"
#include "runtime/library_start.h"

#include <algorithm>

namespace weft {
namespace {

// A little less than the time between two calls from one wait.
constexpr Nanoseconds tick_interval = 90 * millisecond;
constexpr Nanoseconds note_lifetime = 600 * millisecond;
// No report can be due for a shorter wait, unless WEFT_TIMEOUT says so.
constexpr Nanoseconds shortest_described_wait = second;
constexpr std::size_t most_waits_of_thread = 8;
constexpr int most_needed_ranks = 16;

struct Notes {
  std::mutex mutex;
  std::map<pid_t, ThreadNotes> by_thread;
};

// Never destroyed: ranks may wait while the program exits.
Notes &notes = *new Notes;

bool is_stale(Nanoseconds renewed) { return now() - renewed > note_lifetime; }

// A parked task may get few turns, but its wait cannot end unless its thread moves.
bool is_over(const WaitNote &note, const ThreadNotes &thread) {
  return is_stale(note.renewed) && note.renewed < thread.moved;
}

// Returns since when the thread has waited in vain. `began` is 0 if the wait does not know.
Nanoseconds tick(Nanoseconds began, bool may_end_by_itself) {
  const Nanoseconds time = now();
  const std::lock_guard guard(notes.mutex);
  ThreadNotes &own = notes.by_thread[gettid()];
  if (std::exchange(has_moved_on, false) || own.ticked == 0 || began > own.ticked ||
      may_end_by_itself) {
    own.moved = time;
    own.still_ticks = 0;
  }
  if (time - own.ticked >= tick_interval) {
    ++own.ticks;
    ++own.still_ticks;
    own.ticked = time;
    own.handles_usr1 = program_handles_usr1();
  }
  return own.moved;
}

template <class Describe> Nanoseconds renew(WaitNote note, Describe describe) {
  note.renewed = now();
  const Nanoseconds waited = note.renewed - note.began;
  if (waited < shortest_described_wait && settings.timeout == 0)
    return waited;
  note.backtrace = Backtrace::here();
  describe(note);
  const std::lock_guard guard(notes.mutex);
  ThreadNotes &own = notes.by_thread[gettid()];
  std::vector<WaitNote> &waits = own.waits;
  std::erase_if(waits,
                [&](const WaitNote &old) { return old.wait == note.wait || is_over(old, own); });
  if (waits.size() < most_waits_of_thread)
    waits.push_back(std::move(note));
  return waited;
}

// For waits that come back far more often than they need noting.
bool is_tick_due() {
  static WEFT_THREAD_LOCAL Nanoseconds last = 0;
  if (now() - last < tick_interval)
    return false;
  last = now();
  return true;
}

std::string oldest_unmatched_message(Endpoint &endpoint) {
  constexpr int most_searched = 64;
  const ObjectSection section(endpoint.lock, std::try_to_lock);
  MatchEntry *entry = section ? endpoint.matcher.oldest_message() : nullptr;
  for (int searched = 0; entry != nullptr && searched < most_searched; ++searched) {
    if (const Envelope &envelope = entry->envelope; is_user_context(envelope.context))
      return format("%zu bytes from rank %d with tag %d",
                    static_cast<UnexpectedMessage *>(entry)->message_size(), envelope.source,
                    envelope.tag);
    entry = entry->next;
  }
  return "";
}

std::string oldest_unmatched_message(Member &member) {
  std::string found;
  member.for_each_endpoint([&](Endpoint &endpoint) {
    if (found.empty())
      found = oldest_unmatched_message(endpoint);
  });
  return found;
}

void name_scope(WaitNote &note, const Comm &comm) {
  if (comm.name && !comm.name->empty()) {
    note.scope = '"' + *comm.name + '"';
  } else if (comm.made_by != nullptr) {
    note.scope = format("a communicator from %s", comm.made_by);
    note.made_at = reinterpret_cast<std::uintptr_t>(comm.made_at) - 1;
  } else {
    note.scope = comm.handle == MPI_COMM_WORLD  ? "MPI_COMM_WORLD"
                 : comm.handle == MPI_COMM_SELF ? "MPI_COMM_SELF"
                                                : "the team's communicator";
  }
}

void need(WaitNote &note, const Comm &comm, int peer) {
  if (peer < 0 || peer >= std::ssize(comm.peers))
    return;
  if (const int rank = note.member->team->group->rank_of(comm.peers[peer]); rank >= 0)
    note.needed.push_back(rank);
}

void need_all(WaitNote &note, const Comm &comm) {
  note.collective = comm.context;
  if (comm.size == note.member->team->size)
    note.needed = {WaitNote::any_rank};
  else
    for (int peer = 0; peer < most_needed_ranks; ++peer)
      need(note, comm, peer);
}

// Weft's own messages, as those of a collective, are left out.
void describe_request(WaitNote &note, const Request &request, const Comm *comm) {
  const bool is_send = request.kind == Request::Kind::Send;
  if (request.kind == Request::Kind::Operation) {
    const std::string text = describe(request);
    note.awaited = text.substr(0, text.find(','));
  } else if (is_user_context((is_send ? request.route.envelope : request.envelope).context)) {
    note.awaited = describe(request);
    if (comm != nullptr)
      need(note, *comm, is_send ? request.route.rank : request.envelope.source);
    return;
  }
  if (comm != nullptr)
    need_all(note, *comm);
}

int scope_of_request(Member &member, const Request *request) {
  int scope = 0;
  member.for_each_endpoint([&](Endpoint &endpoint) {
    if (const ObjectSection section{endpoint.lock, std::try_to_lock})
      if (const UserRequest *users = endpoint.requests.find_own(request))
        scope = users->scope;
  });
  return scope;
}

void describe_mpi_wait(WaitNote &note, Member &member, const Awaited &awaited) {
  const Request *request = awaited.request != nullptr ? awaited.request : awaited.example;
  MPI_Comm handle = current_scope != 0 ? current_scope : scope_of_request(member, request);
  const Comm *comm = handle != 0 ? peek_comm(handle) : nullptr;
  if (comm != nullptr)
    name_scope(note, *comm);
  if (awaited.probe != nullptr) {
    note.awaited = "a message " + describe_pattern(*awaited.probe);
    if (comm != nullptr)
      need(note, *comm, awaited.probe->source);
  } else if (request != nullptr) {
    describe_request(note, *request, comm);
  } else if (comm != nullptr) {
    need_all(note, *comm);
  }
  note.unmatched = oldest_unmatched_message(member);
}

} // namespace

Nanoseconds note_mpi_wait(Member &member, const char *call, const Awaited &awaited,
                          Nanoseconds waited) {
  const Nanoseconds began = now() - waited;
  tick(began, awaited.depends_on_library);
  const bool is_rank = member.is_in_region;
  return renew({.member = is_rank ? &member : nullptr,
                .call = call != nullptr ? call : "MPI",
                .began = began,
                .wait = &awaited},
               [&](WaitNote &note) {
                 if (is_rank)
                   describe_mpi_wait(note, member, awaited);
               });
}

Nanoseconds note_openmp_wait(Member &member, const char *construct) {
  if (!is_tick_due())
    return 0;
  return renew({.member = &member, .call = construct, .began = tick(0, false)},
               [&](WaitNote &note) {
                 note.unmatched = oldest_unmatched_message(member);
                 // Such as a receive that a detached task has left.
                 member.for_each_endpoint([&](Endpoint &endpoint) {
                   if (const ObjectSection section{endpoint.lock, std::try_to_lock})
                     if (const UserRequest *pending = endpoint.requests.find_incomplete())
                       describe_request(note, *pending, nullptr);
                 });
               });
}

Nanoseconds note_wait_in_finalize() {
  return is_tick_due() ? renew({.call = "MPI_Finalize", .began = tick(0, false)}, [](WaitNote &) {})
                       : 0;
}

std::map<pid_t, ThreadNotes> fresh_wait_notes() {
  const std::lock_guard guard(notes.mutex);
  std::erase_if(notes.by_thread, [](const auto &each) { return is_stale(each.second.ticked); });
  for (auto &entry : notes.by_thread)
    std::erase_if(entry.second.waits,
                  [&](const WaitNote &each) { return is_over(each, entry.second); });
  return notes.by_thread;
}

} // namespace weft
