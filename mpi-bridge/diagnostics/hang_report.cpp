#include "diagnostics/hang_report.h"

#include "comm/program.h"
#include "diagnostics/trace.h"
#include "diagnostics/wait_notes.h"
#include "diagnostics/wait_table.h"
#include "net/control.h"
#include "shm/alarm.h"

#include <set>
#include <thread>

namespace weft {
namespace {

// For a process that computes, and whose progress thread no message wakes.
constexpr Nanoseconds patience_with_silence = 2 * second;

struct ReportRequest {
  Nanoseconds trace_origin;
};

// Control messages keep no order, so the last one counts the others.
struct ReportPart {
  enum class Kind : std::uint8_t { Row, Trace, End } kind;
  int parts;
};

template <std::size_t size> void set_text(std::array<char, size> &field, const std::string &text) {
  text.copy(field.data(), size - 1);
}

// From the layout: the member's own fields belong to its thread.
int rank_in_report(const Member *member) {
  const Layout *layout =
      member != nullptr && member->home.log.open_exchange == 0 ? member->home.layout : nullptr;
  return layout != nullptr ? layout->first_rank + member->thread_num : WaitRow::no_rank;
}

WaitRow row_at(const Member *member, const std::string &place) {
  WaitRow row{.rank = rank_in_report(member), .process = process.rank};
  set_text(row.place, place);
  return row;
}

WaitRow row_of(const WaitNote &note, const std::string &called_at, const std::string &made_at) {
  const auto after = [](const char *word, const std::string &text) {
    return text.empty() ? text : word + text;
  };
  WaitRow row = row_at(note.member, note.call + after(" at ", called_at) +
                                        after(" on ", note.scope) + after(" at ", made_at));
  set_text(row.awaited, note.awaited);
  set_text(row.unmatched, note.unmatched);
  row.needs = static_cast<int>(std::min(note.needed.size(), row.needed.size()));
  std::copy_n(note.needed.begin(), row.needs, row.needed.begin());
  row.collective = note.collective;
  return row;
}

std::vector<WaitNote> current_waits() {
  std::vector<WaitNote> waits;
  for (const auto &[thread, own] : fresh_wait_notes())
    waits.insert(waits.end(), own.waits.begin(), own.waits.end());
  return waits;
}

void add_ranks_that_do_not_wait(std::vector<WaitRow> &rows, const std::vector<WaitNote> &waits) {
  std::set<const Member *> waiting;
  for (const WaitNote &wait : waits)
    for (const Member *role = wait.member; role != nullptr; role = role->outer_member())
      waiting.insert(role);
  for (const Parent *parent : Parent::all())
    if (parent->is_claimed() && parent->log.open_exchange == 0)
      for (const Member *member : std::span(parent->members).first(parent->team_size))
        if (!waiting.contains(member))
          rows.push_back(row_at(member, member->program != nullptr &&
                                                member->program->stage == Stage::Finalized
                                            ? "past MPI_Finalize"
                                            : "running, or blocked outside Weft"));
  if (rows.empty())
    rows.push_back(row_at(nullptr, "outside any region"));
}

std::vector<WaitRow> rows_of(const std::vector<WaitNote> &waits) {
  std::vector<Backtrace> backtraces;
  for (const WaitNote &wait : waits)
    backtraces.insert(backtraces.end(), {wait.backtrace, {{wait.made_at}}});
  const std::vector<std::string> places = source_places_of(backtraces);
  std::vector<WaitRow> rows;
  rows.reserve(waits.size());
  for (std::size_t index = 0; index < waits.size(); ++index)
    rows.push_back(row_of(waits[index], places[2 * index], places[2 * index + 1]));
  add_ranks_that_do_not_wait(rows, waits);
  return rows;
}

// A timeline records a wait only when it ends.
std::vector<TimelineEvent> events_of(const std::vector<WaitNote> &waits) {
  std::vector<TimelineEvent> events;
  for (const WaitNote &wait : waits)
    if (const int rank = rank_in_report(wait.member); rank != WaitRow::no_rank)
      events.push_back({.kind = EventKind::Wait,
                        .name = wait.call,
                        .start = wait.began,
                        .end = wait.renewed,
                        .row = {0, rank}});
  return events;
}

class HangReport final : public ControlListener {
public:
  void make(const std::string &headline) {
    if (int nobody = INT_MAX; !reporter_.compare_exchange_strong(nobody, process.rank))
      return;
    const std::vector<WaitNote> waits = current_waits();
    ask_other_processes();
    std::vector<WaitRow> rows = rows_of(waits);
    await_answers();
    if (reporter_ != process.rank)
      return;

    const std::lock_guard guard(mutex_);
    rows.insert(rows.end(), rows_.begin(), rows_.end());
    for (int other = 0; other < process.size; ++other)
      if (other != process.rank && !parts_due_.contains(other)) {
        rows.push_back({.process = other});
        set_text(rows.back().place, "no answer, so no rank there waits in Weft");
      }
    prepare_for_failure();
    print_message(headline + tabulate_waits(std::move(rows)));
    write_partial_trace(events_of(waits), trace_);
    end_job(EXIT_FAILURE);
  }

private:
  static void ask_other_processes() {
    for (int other = 0; other < process.size; ++other)
      if (other != process.rank)
        send_control(other, ControlKind::ReportRequest, ReportRequest{trace_origin()});
  }

  void await_answers() {
    for (last_heard_ = now(); finished_ < process.size - 1 && reporter_ == process.rank &&
                              now() - last_heard_ < patience_with_silence;)
      if (!progress_elsewhere())
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  static void answer(int reporter, ReportRequest request) {
    int parts = 0;
    const auto send = [&](ReportPart::Kind kind, ControlPayload bytes) {
      send_control(reporter, ControlKind::ReportPart, ReportPart{kind, ++parts}, bytes);
    };
    const std::vector<WaitNote> waits = current_waits();
    for (const WaitRow &row : rows_of(waits))
      send(ReportPart::Kind::Row, std::as_bytes(std::span(&row, 1)));
    share_partial_trace(events_of(waits), request.trace_origin, [&](std::string_view text) {
      send(ReportPart::Kind::Trace, std::as_bytes(std::span(text)));
    });
    send(ReportPart::Kind::End, {});
  }

  void take_part(int sender, ReportPart part, ControlPayload bytes) {
    const std::lock_guard guard(mutex_);
    last_heard_ = now();
    if (part.kind == ReportPart::Kind::Row)
      rows_.push_back(load_as<WaitRow>(bytes.data()));
    else
      trace_.append(reinterpret_cast<const char *>(bytes.data()), bytes.size());
    int &due = parts_due_[sender];
    due += (part.kind == ReportPart::Kind::End ? part.parts : 0) - 1;
    finished_ += due == 0 ? 1 : 0;
  }

  // If several processes report at once, the lowest goes on.
  void receive(int sender, ControlKind kind, ControlPayload payload) override {
    if (kind == ControlKind::ReportPart)
      return take_part(sender, load_as<ReportPart>(payload.data()),
                       payload.subspan(sizeof(ReportPart)));
    for (int known = reporter_; sender < known;)
      if (reporter_.compare_exchange_weak(known, sender))
        return answer(sender, load_as<ReportRequest>(payload.data()));
  }

  std::atomic<int> reporter_ = INT_MAX;
  std::atomic<int> finished_ = 0;
  std::atomic<Nanoseconds> last_heard_ = 0;
  std::mutex mutex_;
  std::map<int, int> parts_due_; // by process
  std::vector<WaitRow> rows_;
  std::string trace_;
};

// Never destroyed: the progress thread may look while the program exits.
HangReport &hang_report = *new HangReport;

} // namespace

void start_hang_reports() {
  hang_report.listen_for({ControlKind::ReportRequest, ControlKind::ReportPart});
}

void end_job_with_report(const std::string &headline) { hang_report.make(headline); }

} // namespace weft
