#include "diagnostics/diagnostics.h"

#include "diagnostics/deadlock_check.h"
#include "diagnostics/entry_check.h"
#include "diagnostics/stats.h"
#include "diagnostics/watchdog.h"

namespace weft {
namespace {

class Diagnostics final : public Subsystem {
  void start() override {
    prepare_stats();
    start_entry_checks();
    start_deadlock_checks();
    wait_hooks.still_waiting = watch_mpi_wait;
  }
  void begin_shutdown() override { begin_final_entry_checks(); }
  void stop() override { report_stats(); }
  void on_dissolve(const Parent &parent) override { set_aside_stats(parent); }
};

} // namespace

Subsystem &diagnostics_subsystem() {
  static constinit Diagnostics diagnostics;
  return diagnostics;
}

} // namespace weft
