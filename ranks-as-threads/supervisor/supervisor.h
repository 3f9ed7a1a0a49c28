// Does for the ranks of one launched process what the launcher does for its processes: starts them,
// passes on their output, signals and PMI requests, and ends the job if one fails.

#pragma once

#include "supervisor/environment.h"
#include "supervisor/pmi_relay.h"

#include <array>
#include <csignal>
#include <poll.h>
#include <sys/resource.h>

namespace weft::ranks {

class Supervisor {
public:
  Supervisor(PmiRelay &relay, int first_rank, const std::vector<RankStart> &starts);
  Supervisor(const Supervisor &) = delete;
  Supervisor &operator=(const Supervisor &) = delete;

  // Returns the status for the launcher once all ranks have ended well, and else does not return.
  int run();

protected:
  ~Supervisor() = default;

  // Makes the rank's process, which calls enter() and then the program.
  virtual pid_t start(int index, char **environment) = 0;
  virtual RankPhase phase_of(int index) const { return relay_.phase_of(index); }
  // Before the job is ended for the rank's failure. `signal` is 0 unless one has killed it.
  virtual void explain_failure(int /*rank*/, int /*signal*/) const {}

  // Makes only system calls, since the new process may share this one's memory.
  void enter(int index) const;

private:
  // The supervisor's end, and the rank's.
  using Link = std::array<int, 2>;
  enum LinkKind : std::uint8_t { Output, Errors, Pmi, Lifeline };

  struct Child {
    RankStart start;
    std::array<Link, 4> links{};
    pid_t pid = 0; // 0 once it has ended
  };

  // The link that has brought the last output, and how many short reads in a row it took.
  struct Talker {
    int index = 0;
    LinkKind kind = Output;
    int streak = 0;
  };

  void open_links();
  std::vector<pollfd> awaited_events() const;
  bool let_output_gather();
  bool serve_links(int timeout);
  void read_link(int index, LinkKind kind);
  void take_signals();
  void note_end(int index, int status);
  void check_start_of_mpi();
  [[noreturn]] void end_job(int status, int signal, const std::string &message);

  PmiRelay &relay_;
  const int first_rank_;
  std::vector<Child> children_;
  Talker talker_;
  int signals_ = -1;
  int status_ = 0;
  bool is_ending_ = false;
  // The first rank that has ended without starting MPI, and its status.
  std::optional<std::pair<int, int>> skipper_;
  // As the launcher gave them.
  sigset_t signal_mask_{};
  rlimit file_limit_{};
};

} // namespace weft::ranks
