#include "diagnostics/diagnostics.h"

#include "comm/error_handler.h"
#include "diagnostics/deadlock.h"
#include "diagnostics/entry_check.h"
#include "diagnostics/hang_report.h"
#include "diagnostics/stats.h"
#include "diagnostics/trace.h"
#include "diagnostics/wait_notes.h"
#include "openmp/waits.h"

namespace weft {
namespace {

const char *name_of_construct(kmp_hooks_wait_t construct) {
  switch (construct) {
  case kmp_hooks_wait_barrier:
    return "an OpenMP barrier";
  case kmp_hooks_wait_taskwait:
    return "an OpenMP taskwait";
  case kmp_hooks_wait_taskgroup:
    return "the end of an OpenMP taskgroup";
  case kmp_hooks_wait_join:
    return "the end of an OpenMP region";
  default:
    return "an OpenMP lock, critical section or dependence";
  }
}

void look_for_hang(Nanoseconds waited) {
  if (settings.timeout != 0 && static_cast<double>(waited) > settings.timeout * second)
    end_job_with_report(format("%s has waited longer than WEFT_TIMEOUT=%g s", caller_name().c_str(),
                               settings.timeout));
  if (waited > second)
    check_for_deadlock();
}

class Diagnostics final : public Subsystem, WaitObserver, OpenmpWaitObserver {
  void start() override {
    prepare_stats();
    prepare_trace();
    start_entry_checks();
    start_deadlock_checks();
    start_hang_reports();
    register_wait_observer(*this);
    openmp_wait_observer = this;
  }
  void begin_shutdown() override { begin_final_entry_checks(); }
  // The others may compute for as long as they like, so WEFT_TIMEOUT does not count this wait.
  void still_waiting_to_shut_down() override {
    if (note_wait_in_finalize() > second)
      check_for_deadlock();
  }
  void stop() override {
    ProcessSummary summary;
    summarize_stats(summary);
    summarize_trace(summary);
    const std::vector<ProcessSummary> processes = exchange_summaries(summary);
    report_stats(processes);
    write_trace(processes);
  }
  void on_dissolve(const Parent &parent) override { set_aside_stats(parent); }
  void still_waiting(Endpoint &endpoint, const char *call, const Awaited &awaited,
                     Nanoseconds waited) const override {
    auto &member = static_cast<Member &>(endpoint.messenger);
    if (waited > second / 2)
      for (const Member *role = &member; role != nullptr; role = role->outer_member())
        question_entry(role->home);
    look_for_hang(note_mpi_wait(member, call, awaited, waited));
  }
  void still_waiting(Member &member, kmp_hooks_wait_t construct) const override {
    look_for_hang(note_openmp_wait(member, name_of_construct(construct)));
  }
};

} // namespace

Subsystem &diagnostics_subsystem() {
  static constinit Diagnostics diagnostics;
  return diagnostics;
}

} // namespace weft
