// The one object that starts and stops Weft.
#pragma once

#include <atomic>
#include <initializer_list>
#include <mpi.h>
#include <mutex>
#include <vector>

namespace weft {

class Parent;

// A layer above the runtime, which lives from MPI_Init to MPI_Finalize.
class Subsystem {
public:
  // The library runs, and no message can arrive yet.
  virtual void start() = 0;
  // The user's last callback has run, and other processes can still be reached.
  virtual void begin_shutdown() {}
  // Many times a second after that, until all processes have come.
  virtual void still_waiting_to_shut_down() {}
  // The job has fallen silent, and the progress thread has stopped.
  virtual void stop() {}
  // The parent's ranks are about to be reused.
  virtual void on_dissolve(const Parent & /*parent*/) {}

protected:
  ~Subsystem() = default;
};

class Runtime {
public:
  // Before the first of the calls below. Only the first call counts.
  void compose(std::initializer_list<Subsystem *> subsystems);

  // MPI_Init. Collective over all processes; a failure ends the job. `required` is the thread level
  // that the program asked for.
  void start(int *argc, char ***argv, int required);
  // For the first region of a program that uses sessions alone. Weft then runs until the process
  // exits, unless the program calls MPI_Init and MPI_Finalize after all.
  void start_for_session(const char *what, MPI_Comm parent);
  bool awaits_mpi_init() const { return awaits_mpi_init_; }

  // MPI_Finalize, and what it returns. Throws what a delete callback failed with.
  int finalize();

  void announce_dissolution(const Parent &parent) const;

private:
  void shut_down();

  std::mutex starting_;
  std::vector<Subsystem *> subsystems_;
  std::atomic<bool> awaits_mpi_init_ = false;
};

// Never destroyed: MPI_Finalize may be called while the program exits.
inline Runtime &runtime = *new Runtime;

} // namespace weft
