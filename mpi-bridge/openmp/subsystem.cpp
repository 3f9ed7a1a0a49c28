#include "openmp/subsystem.h"

#include "openmp/hooks.h"
#include "openmp/lending.h"
#include "openmp/on_demand.h"

namespace weft {
namespace {

class OpenmpSubsystem final : public Subsystem, TeamJoiner {
  void start() override {
    join_teams_through(*this);
    connect_openmp();
    observe_waits_and_regions();
  }
  Comm &join(MPI_Comm team_handle) override { return *enter_team_by_handle(team_handle); }
};

} // namespace

Subsystem &openmp_subsystem() {
  static constinit OpenmpSubsystem subsystem;
  return subsystem;
}

} // namespace weft
