#include "api/program_ranks.h"

#include "api/lifecycle.h"
#include "base/error.h"
#include "base/settings.h"
#include "comm/program.h"
#include "host/launcher.h"
#include "progress/progress_thread.h"
#include "runtime/program_ranks.h"

#include <unistd.h>

using namespace weft;

void weft_expect_one_rank() { api::expects_one_rank = true; }

const char *weft_obstacle_to_sharing() {
  // A socket is valid only in the process that has opened it.
  if (!host::is_launched_on_one_node())
    return "the job uses the network";
  return asks_for_lending(environ) ? "WEFT_LEND is on" : nullptr;
}

RankNumbers weft_start_ranks(int count, char **arguments) {
  int words = 0;
  while (arguments[words] != nullptr)
    ++words;
  api::composed_runtime().start(&words, &arguments, MPI_THREAD_MULTIPLE);
  const Layout &layout = open_program_ranks(count, AddressSpace::Shared);
  // It must not come to be a thread of one rank's process.
  start_progress_thread();
  return {layout.first_rank, layout.group->size()};
}

RankPhase weft_rank_phase(int index) {
  const Program &program = *program_rank(index)->program;
  if (program.is_failing)
    return RankPhase::Failing;
  const Stage stage = program.stage;
  return stage == Stage::BeforeInit ? RankPhase::BeforeInit
         : stage == Stage::Running  ? RankPhase::Running
                                    : RankPhase::Finalized;
}

bool weft_join_rank(int index, char ***environment) {
  if (!join_program_rank(index))
    return false;
  program_rank(index)->program->environment = environment;
  return true;
}
