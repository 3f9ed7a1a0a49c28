// The one object that starts and stops Weft.
#pragma once

#include <initializer_list>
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
  // The job has fallen silent, and the progress thread has stopped.
  virtual void stop() {}
  // The parent's ranks are about to be reused.
  virtual void on_dissolve(const Parent & /*parent*/) {}

protected:
  ~Subsystem() = default;
};

class Runtime {
public:
  // MPI_Init. Collective over all processes; a failure ends the job. `required` is the thread level
  // that the program asked for.
  void start(int *argc, char ***argv, int required, std::initializer_list<Subsystem *> subsystems);
  // MPI_Finalize, and what it returns. Throws what a delete callback failed with.
  int finalize();

  void announce_dissolution(const Parent &parent) const;

private:
  void shut_down();

  std::vector<Subsystem *> subsystems_;
};

// Never destroyed: MPI_Finalize may be called while the program exits.
inline Runtime &runtime = *new Runtime;

} // namespace weft
