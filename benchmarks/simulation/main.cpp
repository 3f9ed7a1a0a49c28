// Runs cases on a node, and prints "result CASE NANOSECONDS TRANSFERS" for one operation of each.
// The ranks share an address space, and start as weftexec starts those of an unchanged program.

#include "api/program_ranks.h"
#include "cases.h"
#include "node.h"

#include <charconv>
#include <cstdio>
#include <map>
#include <optional>
#include <unistd.h>
#include <vector>

namespace simulation {
namespace {

struct Step {
  const Case *what;
  int iterations;
};

struct Job {
  int ranks = 2;
  int threads = 1;
  int settle = 0;
  std::vector<Step> steps;
};

thread_local std::optional<Moment> end_of_timing;

[[noreturn]] void refuse(const char *argument) {
  std::fprintf(
      stderr, "arguments: [ranks=N] [threads=N] [settle=N] [OPTION=VALUE...] CASE=ITERATIONS...\n");
  for (const Case &each : all_cases())
    std::fprintf(stderr, "  %-16s %s\n", each.name, each.meaning);
  fail("'%s' is no case or option with a value above 0", argument);
}

void read_argument(Job &job, const char *given) {
  const std::string_view argument = given;
  const std::string_view name = argument.substr(0, argument.find('='));
  const std::string_view text = argument.substr(std::min(name.size() + 1, argument.size()));
  double value = 0;
  if (std::from_chars(text.begin(), text.end(), value).ptr != text.end() ||
      !(value > 0 && value < 1e9))
    refuse(given);
  if (set_node_option(name, value))
    return;
  const auto count = static_cast<int>(value);
  const auto found = std::ranges::find(all_cases(), name, &Case::name);
  const std::map<std::string_view, int *> counts{
      {"ranks", &job.ranks}, {"threads", &job.threads}, {"settle", &job.settle}};
  if (count != 0 && counts.contains(name))
    *counts.at(name) = count;
  else if (count != 0 && found != all_cases().end())
    job.steps.push_back({&*found, count});
  else
    refuse(given);
}

Job read_job(std::span<char *> arguments) {
  Job job;
  for (const char *argument : arguments)
    read_argument(job, argument);
  if (job.ranks % 2 != 0 || long{job.ranks} * job.threads > 4096)
    fail("pairs need an even number of ranks, and a core for each of their threads");
  for (const Step &step : job.steps)
    if (job.threads > 1 && !step.what->allows_threads)
      fail("%s is for ranks of one thread", step.what->name);
  return job;
}

// `settle` iterations let the bridge adapt to the case, and one run warms the caches up. The next
// takes as long as its slowest participant.
void measure(const Participant &self, const Step &step, int settle, std::span<Moment> spans) {
  if (settle != 0) {
    ignore_caches(true);
    step.what->run(self, settle);
    ignore_caches(false);
    line_up();
  }
  step.what->run(self, step.iterations);
  end_of_timing.reset();
  line_up();
  const Moment start = now();
  const auto operations = static_cast<double>(step.what->run(self, step.iterations));
  const Moment end = end_of_timing.value_or(now());
  spans[self.index] = {end.nanoseconds - start.nanoseconds, end.transfers - start.transfers};
  line_up();
  if (self.index == 0) {
    Moment longest;
    for (const Moment &span : spans)
      longest = latest(longest, span);
    std::printf("result %s %.6g %.6g\n", step.what->name, longest.nanoseconds / operations,
                static_cast<double>(longest.transfers) / operations);
  }
  line_up();
}

void take_part(const Job &job, int index, std::span<MPI_Comm> comms, std::span<Moment> spans) {
  const int rank = index / job.threads;
  const bool is_main_thread = index % job.threads == 0;
  ignore_caches(true);
  if (is_main_thread) {
    weft_join_rank(rank, &environ);
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
    for (MPI_Comm &comm : comms.subspan(index, job.threads))
      MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  }
  line_up();
  weft_join_rank(rank, &environ);
  ignore_caches(false);
  line_up();
  for (const Step &step : job.steps)
    measure({index, job.ranks * job.threads, job.threads, comms[index]}, step, job.settle, spans);
  ignore_caches(true);
  if (is_main_thread) {
    for (MPI_Comm &comm : comms.subspan(index, job.threads))
      MPI_Comm_free(&comm);
    MPI_Finalize();
  }
}

} // namespace

void stop_timing() { end_of_timing = now(); }

} // namespace simulation

int main(int count, char **arguments) {
  using namespace simulation;
  const Job job = read_job({arguments + 1, arguments + count});
  const int cores = job.ranks * job.threads;
  std::vector<MPI_Comm> comms(cores);
  std::vector<Moment> spans(cores);
  weft_start_ranks(job.ranks, arguments);
  run_on_cores(cores, [&](int index) { take_part(job, index, comms, spans); });
  MPI_Finalize();
  std::puts("checked");
}
