#include "diagnostics/watchdog.h"

#include "diagnostics/deadlock_check.h"
#include "diagnostics/entry_check.h"
#include "p2p/operation.h"

#include <thread>

namespace weft {
namespace {

constexpr int listed_messages = 8;

double in_seconds(Nanoseconds time) { return static_cast<double>(time) / second; }

std::string describe(const char *call, const Awaited &awaited) {
  std::string detail;
  if (awaited.request != nullptr)
    detail = describe(*awaited.request);
  else if (awaited.example != nullptr)
    detail = describe(*awaited.example) + ", among others";
  else if (awaited.operation != nullptr)
    detail = awaited.operation->describe();
  else if (awaited.probe != nullptr)
    detail = "a message " + describe_pattern(*awaited.probe);
  const std::string name = call != nullptr ? call : "MPI";
  return detail.empty() || detail == name ? name : name + ", for " + detail;
}

const char *name_of(kmp_hooks_wait_t construct) {
  switch (construct) {
  case kmp_hooks_wait_barrier:
    return "an OpenMP barrier";
  case kmp_hooks_wait_taskwait:
    return "an OpenMP taskwait";
  case kmp_hooks_wait_taskgroup:
    return "the end of an OpenMP taskgroup";
  case kmp_hooks_wait_join:
    return "the OpenMP barrier at the region's end (join)";
  default:
    return "an OpenMP lock, critical section or dependence";
  }
}

std::string list_unmatched(Member &member) {
  const ObjectSection section(member.lock, std::try_to_lock);
  std::string text;
  int count = 0;
  for (MatchEntry *entry = section ? member.matcher.oldest_message() : nullptr; entry != nullptr;
       entry = entry->next) {
    if (++count > listed_messages)
      continue;
    const Envelope &envelope = entry->envelope;
    text += format("\n    unmatched message: %zu bytes from rank %d ",
                   static_cast<UnexpectedMessage *>(entry)->message_size(), envelope.source);
    text += lane_of(envelope.context) == Lane::PointToPoint ? format("with tag %d", envelope.tag)
                                                            : "as part of a collective call";
    if (member.team != nullptr && envelope.context / 16 != member.team->context / 16)
      text += ", on another communicator than the team's";
  }
  if (count > listed_messages)
    text += format("\n    and %d more unmatched messages", count - listed_messages);
  return text;
}

// From the layout: the member's own fields belong to its thread.
std::string name_of(const Member &member) {
  const Layout *layout = member.home.log.open_exchange == 0 ? member.home.layout : nullptr;
  return layout != nullptr && member.thread_num < std::ssize(layout->comms)
             ? format("rank %d", layout->first_rank + member.thread_num)
             : format("process %d", process.rank);
}

std::string report_on(Member &member) {
  const WaitNotes::Snapshot notes = member.notes.read();
  std::string report;
  for (const WaitNote &wait : notes.waits)
    report += format("\n  %s has waited %.1f s in %s", name_of(member).c_str(),
                     in_seconds(wait.waited), wait.what.c_str());
  if (!report.empty())
    return report + notes.messages;
  if (member.home.log.open_exchange != 0)
    return "";
  return format("\n  %s is running, or blocked outside Weft%s", name_of(member).c_str(),
                list_unmatched(member).c_str());
}

void end_for_timeout(const Member &late) {
  static std::atomic_flag reporting;
  if (reporting.test_and_set())
    return;
  // For the other ranks to write their notes, and the other processes their reports.
  std::this_thread::sleep_for(std::chrono::nanoseconds(2 * WaitNote::renewal));
  std::string report;
  for (const Parent *parent : Parent::all())
    if (parent->is_claimed()) {
      report += format("\nprocess %d, in the region at %s:", process.rank, parent->where);
      for (Member *member : std::span(parent->members).first(parent->team_size))
        report += report_on(*member);
    }
  print_message(format("%s has waited longer than WEFT_TIMEOUT=%g s%s", name_of(late).c_str(),
                       settings.timeout, report.c_str()));
  if (process.size > 1)
    std::this_thread::sleep_for(std::chrono::nanoseconds(WaitNote::lifetime));
  fatal("ending the job after the timeout");
}

// Such as a receive that a detached task has left.
std::string name_pending_request(Member &member) {
  const ObjectSection section(member.lock, std::try_to_lock);
  const UserRequest *request = section ? member.requests.find_incomplete() : nullptr;
  return request != nullptr ? "\n    pending: " + describe(*request) : "";
}

void take_note(Member &member, const WaitNote &note, const std::string &detail) {
  member.notes.renew(note, detail + list_unmatched(member));
  if (settings.timeout != 0 && in_seconds(note.waited) > settings.timeout)
    end_for_timeout(member);
}

} // namespace

void watch_mpi_wait(Endpoint &endpoint, const char *call, const Awaited &awaited,
                    Nanoseconds waited) {
  auto &member = static_cast<Member &>(endpoint);
  if (waited > WaitNote::lifetime)
    for (const Member *role = &member; role != nullptr; role = role->outer_member())
      question_entry(role->home);
  if (!is_watchdog_on())
    return;
  WaitNote note{describe(call, awaited), waited};
  if (!awaited.collective.empty() && !member.shared) {
    note.collective_call = call;
    note.collective = awaited.collective_context;
    note.needed.assign(awaited.collective.begin(), awaited.collective.end());
  }
  take_note(member, note, "");
  check_for_deadlock(member, note);
}

void watch_openmp_wait(Member &member, kmp_hooks_wait_t construct, bool begins) {
  static WEFT_THREAD_LOCAL Nanoseconds began = 0;
  static WEFT_THREAD_LOCAL Nanoseconds renewed = 0;
  static WEFT_THREAD_LOCAL Nanoseconds last_seen = 0;
  const Nanoseconds time = now();
  // After a gap, the thread has run a task.
  if (begins || time - last_seen > WaitNote::lifetime || !member.home.is_claimed())
    began = renewed = time;
  last_seen = time;
  if (time - renewed < WaitNote::renewal)
    return;
  renewed = time;
  const bool in_barrier = construct == kmp_hooks_wait_barrier || construct == kmp_hooks_wait_join;
  take_note(member, {name_of(construct), time - began, in_barrier && !member.shared},
            name_pending_request(member));
}

} // namespace weft
