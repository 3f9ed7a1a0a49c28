// Lets each rank speak PMI as if the launcher had started it, though the launcher knows only this
// process. It serves version 1.1 of the protocol, which is lines of key=value words: a barrier goes
// on once all ranks are in it, and nearly everything else at once.

#pragma once

#include "api/program_ranks.h"

#include <optional>
#include <string>
#include <vector>

namespace weft::ranks {

class PmiRelay {
public:
  // Where the launcher offers no PMI_FD, there is nothing to relay to.
  static bool is_offered();

  explicit PmiRelay(int ranks);

  // Unless MPI does that in this process: joins the job, and agrees with the other processes on the
  // numbers of the ranks. Collective.
  RankNumbers introduce();
  void take_leave() const;

  // The descriptor that PMI_FD names, or -1.
  int launcher() const { return launcher_; }

  // The rank talks through `socket`.
  void connect(int rank, int socket) { clients_[rank].socket = socket; }
  // Takes bytes that the rank has sent. Returns the status if it aborts the job.
  std::optional<int> serve(int rank, std::string_view bytes);
  RankPhase phase_of(int rank) const { return clients_[rank].phase; }

  void abort(int status) const;

private:
  struct Client {
    int socket = -1;
    std::string unread;
    RankPhase phase = RankPhase::BeforeInit;
  };

  std::string ask(const std::string &request) const;
  // Empty if the answer is not yet due.
  std::string answer(Client &client, std::string request);
  std::string process_mapping(const std::string &request) const;

  int launcher_;
  std::vector<Client> clients_;
  std::size_t in_barrier_ = 0;
  bool has_equal_processes_ = true;
};

} // namespace weft::ranks
