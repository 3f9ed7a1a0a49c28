#include "diagnostics/diagnostics.h"

#include "diagnostics/deadlock_check.h"
#include "diagnostics/entry_check.h"
#include "diagnostics/stats.h"
#include "diagnostics/trace.h"
#include "diagnostics/watchdog.h"
#include "openmp/waits.h"

namespace weft {
namespace {

class Diagnostics final : public Subsystem, WaitObserver, OpenmpWaitObserver {
  void start() override {
    prepare_stats();
    prepare_trace();
    start_entry_checks();
    start_deadlock_checks();
    register_wait_observer(*this);
    if (is_watchdog_on())
      openmp_wait_observer = this;
  }
  void begin_shutdown() override { begin_final_entry_checks(); }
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
    watch_mpi_wait(endpoint, call, awaited, waited);
  }
  void still_waiting(Member &member, kmp_hooks_wait_t construct, bool begins) const override {
    watch_openmp_wait(member, construct, begins);
  }
};

} // namespace

Subsystem &diagnostics_subsystem() {
  static constinit Diagnostics diagnostics;
  return diagnostics;
}

} // namespace weft
