#include "diagnostics/trace.h"

#include "base/error.h"
#include "base/process.h"
#include "base/settings.h"
#include "base/timeline.h"
#include "diagnostics/json.h"
#include "host/text_exchange.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <ranges>
#include <set>

namespace weft {
namespace {

constexpr std::size_t trace_chunk_size = std::size_t{256} << 10;
// With one more event, it fits a control message.
constexpr std::size_t control_chunk_size = 2048;
// Rows of communicators other than the one over MPI_COMM_WORLD get numbers past all its ranks.
constexpr long rows_per_group = 10'000'000;

Nanoseconds trace_start = 0;
// The nodes of a job share the calendar, but not the monotonic clock.
Nanoseconds calendar_offset = 0;

[[noreturn]] void fail_to_write_trace() {
  fatal("WEFT_TRACE: cannot write to %s: %s", settings.trace_file.c_str(), strerror(errno));
}

// libomp's locations read ";file;function;line;column;;", and hold "unknown" without -g.
std::string name_of_team(std::string_view location) {
  std::vector<std::string_view> fields;
  for (const auto field : std::views::split(location, ';'))
    fields.emplace_back(field.begin(), field.end());
  if (fields.size() < 7 || fields[1] == "unknown")
    return "omp parallel";
  // The name of the file may hold the separator.
  const std::string_view function = fields[fields.size() - 5];
  const std::string_view file(fields[1].begin(), function.begin() - 1);
  return "omp parallel at " + std::string(file) + ":" + std::string(fields[fields.size() - 4]);
}

struct EventText {
  const char *category;
  std::string name;
  std::string arguments = {};
};

EventText text_of(const TimelineEvent &event) {
  switch (event.kind) {
  case EventKind::Region:
    return {"region", format("region at %s", event.name), format(R"("threads":%d)", event.number)};
  case EventKind::Team:
    return {"region", name_of_team(event.name),
            format(R"("threads":%d,"borrowed":%d)", event.number, event.tag)};
  case EventKind::Wait:
    return {"wait", format("wait in %s", event.name)};
  case EventKind::Loan:
    return {"loan", format("lend to rank %d", event.number), format(R"("rank":%d)", event.number)};
  case EventKind::BorrowedTask:
    return {"loan", format("task of rank %d", event.number), format(R"("rank":%d)", event.number)};
  default:
    return {"message", event.name,
            format(R"("%s":%d,"tag":%d,"bytes":%lu)", event.kind == EventKind::Send ? "to" : "from",
                   event.number, event.tag, event.bytes)};
  }
}

// Each event is preceded by a comma, so that the texts of the processes can be joined.
class TraceText {
public:
  using Sink = std::function<void(std::string_view)>;

  TraceText(Nanoseconds origin, Sink sink, std::size_t chunk_size = trace_chunk_size)
      : origin_(origin), sink_(std::move(sink)), chunk_size_(chunk_size) {}

  void add_process(std::span<const TimelineEvent> unfinished = {}) {
    describe("process_name", 0, format(R"("name":"process %d")", process.rank));
    for (Timeline *timeline : Timeline::all()) {
      std::deque<TimelineEvent> events = timeline->take_events();
      // Viewers want an event before those that it encloses.
      std::ranges::sort(events, {},
                        [](const auto &each) { return std::pair(each.start, -each.end); });
      for (const TimelineEvent &event : events)
        add(event);
    }
    for (const TimelineEvent &event : unfinished)
      add(event);
    if (const Timeline::Loss loss = Timeline::loss(); loss.events != 0)
      note(loss);
    sink_(text_);
  }

private:
  std::string time_of(Nanoseconds time) const { return json_thousandths(time - origin_); }

  void describe(const char *what, long row, const std::string &arguments) {
    text_ +=
        format(",\n{\"name\":\"%s\",\"ph\":\"M\",\"ts\":0,\"pid\":%d,\"tid\":%ld,\"args\":{%s}}",
               what, process.rank, row, arguments.c_str());
  }

  long number_of(TimelineRow row) {
    const long number = row.group * rows_per_group + row.rank;
    if (named_.insert(row).second) {
      const std::string group = row.group != 0 ? format(" of communicator %d", row.group) : "";
      describe("thread_name", number, format(R"("name":"rank %d%s")", row.rank, group.c_str()));
    }
    return number;
  }

  void add(const TimelineEvent &event) {
    if (text_.size() >= chunk_size_)
      sink_(std::exchange(text_, {}));
    const long row = number_of(event.row);
    const EventText text = text_of(event);
    const bool is_instant = event.kind == EventKind::Send || event.kind == EventKind::Receive;
    const std::string phase =
        is_instant ? R"("ph":"i","s":"t")"
                   : R"("ph":"X","dur":)" + json_thousandths(event.end - event.start);
    text_ +=
        format(",\n{\"name\":%s,\"cat\":\"%s\",%s,\"ts\":%s,\"pid\":%d,\"tid\":%ld,\"args\":{%s}}",
               json_string(text.name).c_str(), text.category, phase.c_str(),
               time_of(event.start).c_str(), process.rank, row, text.arguments.c_str());
  }

  void note(const Timeline::Loss &loss) {
    const long row = named_.empty() ? 0 : number_of(*named_.begin());
    text_ += format(",\n{\"name\":\"events are left out from here\",\"ph\":\"i\",\"s\":\"p\","
                    "\"ts\":%s,\"pid\":%d,\"tid\":%ld,\"args\":{\"dropped\":%lu}}",
                    time_of(loss.since).c_str(), process.rank, row, loss.events);
    warn("WEFT_TRACE: process %d had no room for its last %lu events; trace a shorter run to see "
         "them",
         process.rank, loss.events);
  }

  Nanoseconds origin_;
  Sink sink_;
  std::size_t chunk_size_;
  std::string text_;
  std::set<TimelineRow> named_;
};

// `fill` is given a sink for the events.
template <class Fill> void write_trace_file(Fill fill) {
  std::ofstream file(settings.trace_file);
  file << R"({"displayTimeUnit":"ns","traceEvents":[)" << '\n';
  std::size_t comma = 2; // which the first event must not have
  fill([&](std::string_view text) { file << text.substr(std::exchange(comma, 0)); });
  file << "\n]}\n";
  file.close();
  if (!file)
    fail_to_write_trace();
}

} // namespace

void prepare_trace() {
  if (settings.trace_file.empty())
    return;
  trace_start = now();
  calendar_offset =
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count() -
      trace_start;
  // The program may change its directory.
  std::error_code error;
  if (const auto path = std::filesystem::absolute(settings.trace_file, error); !error)
    settings.trace_file = path;
  if (process.rank == 0 && !std::ofstream(settings.trace_file))
    fail_to_write_trace();
}

void summarize_trace(ProcessSummary &summary) {
  summary.traces = !settings.trace_file.empty();
  summary.started = trace_origin();
}

void write_trace(std::span<const ProcessSummary> processes) {
  const auto first = std::ranges::find_if(processes, &ProcessSummary::traces);
  if (first == processes.end())
    return;
  const auto exchange = process.size > 1 ? std::make_unique<host::TextExchange>() : nullptr;
  if (settings.trace_file.empty())
    return;

  Nanoseconds origin = first->started;
  for (const ProcessSummary &each : processes)
    if (each.traces)
      origin = std::min(origin, each.started);
  origin -= calendar_offset;
  const int writer = static_cast<int>(first - processes.begin());
  if (process.rank == writer)
    return write_trace_file([&](const TraceText::Sink &append) {
      TraceText(origin, append).add_process();
      for (int other = writer + 1; other < process.size; ++other)
        if (processes[other].traces)
          for (std::string text; !(text = exchange->receive(other)).empty();)
            append(text);
    });
  TraceText(origin, [&](std::string_view text) { exchange->send(text, writer); }).add_process();
  exchange->send("", writer);
}

Nanoseconds trace_origin() { return trace_start + calendar_offset; }

void share_partial_trace(std::span<const TimelineEvent> unfinished, Nanoseconds origin,
                         const std::function<void(std::string_view)> &send) {
  if (!settings.trace_file.empty())
    TraceText(origin - calendar_offset, send, control_chunk_size).add_process(unfinished);
}

void write_partial_trace(std::span<const TimelineEvent> unfinished, std::string_view others) {
  if (!settings.trace_file.empty())
    write_trace_file([&](const TraceText::Sink &append) {
      TraceText(trace_start, append).add_process(unfinished);
      append(others);
    });
}

} // namespace weft
