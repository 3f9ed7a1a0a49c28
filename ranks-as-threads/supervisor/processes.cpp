// weft-processes COUNT REASON PATH ARGUMENT...
//
// Runs a program as COUNT ordinary processes, each a rank, in the place of one that the launcher
// has started. REASON says why they do not share an address space, unless the user has been told.

#include "linkage.h"
#include "supervisor/supervisor.h"

#include <cstring>
#include <span>
#include <unistd.h>

namespace weft::ranks {
namespace {

class Processes final : public Supervisor {
public:
  Processes(PmiRelay &relay, int first_rank, const std::vector<RankStart> &starts, char **command)
      : Supervisor(relay, first_rank, starts), command_(command) {}

private:
  pid_t start(int index, char **environment) override {
    if (const pid_t pid = fork())
      return pid;
    enter(index);
    execve(command_[0], command_ + 1, environment);
    refuse("cannot run %s: %s", command_[0], std::strerror(errno));
  }

  char **command_;
};

} // namespace
} // namespace weft::ranks

using namespace weft::ranks;

int main(int count, char **arguments) {
  const int ranks = count > 4 ? std::atoi(arguments[1]) : 0;
  if (ranks < 1)
    refuse("weft-processes is a part of weftrun; see weftrun --help");
  const char *reason = arguments[2];
  if (!PmiRelay::is_offered())
    refuse("each rank must be an ordinary process, because %s. Have the launcher start one for "
           "each rank, with OMP_NUM_THREADS=1, or use weftexec",
           reason);
  PmiRelay relay(ranks);
  const weft::RankNumbers numbers = relay.introduce();
  const int status =
      Processes(relay, numbers.first,
                plan_ranks(ranks, numbers, environ, *reason && ranks > 1 ? reason : nullptr),
                arguments + 3)
          .run();
  relay.take_leave();
  return status;
}
