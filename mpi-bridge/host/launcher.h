// What the job's launcher can tell, apart from MPI.
#pragma once

#include <optional>
#include <string>

namespace weft::host {

// 0 if the launcher does not say.
int launched_processes_on_node();
// True only if it is sure that no process will count as remote.
bool is_launched_on_one_node();

// The key-value store of MPICH's own launcher. It shares a socket with MPICH, so it is only for the
// thread that starts MPICH.
class LauncherStore {
public:
  // Before MPICH starts. Empty under another launcher, and in a job of one process.
  static std::optional<LauncherStore> open();

  // The others can read it after the next barrier, which may be the one in MPICH's start.
  void publish(const std::string &name, const std::string &value) const;
  void barrier() const;
  std::optional<std::string> look_up(const std::string &name, int process) const;

  int rank;
  int size;

private:
  LauncherStore(int socket, int rank, int size);
  std::string ask(const std::string &command) const;
  std::string entry(const std::string &name, int process) const;

  int socket_;
  std::string name_;
};

// One exchange in version 1 of the PMI protocol, which is lines of key=value words. Both end the
// job if they fail.
std::string ask_launcher(int launcher, const std::string &request);
std::string pmi_field(const std::string &message, const std::string &key);

// 0 unless the variable starts with a positive number.
int number_in_environment(const char *name);

} // namespace weft::host
