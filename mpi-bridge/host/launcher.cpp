#include "host/launcher.h"

#include "base/error.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <sys/socket.h>
#include <unistd.h>

namespace weft::host {

std::string ask_launcher(int launcher, const std::string &request) {
  const std::string line = request + "\n";
  if (send(launcher, line.data(), line.size(), MSG_NOSIGNAL) != std::ssize(line))
    fatal("the connection to the launcher is lost");
  std::string answer;
  // What follows the line is not ours to take.
  for (std::array<char, 4096> part; !answer.ends_with('\n');) {
    ssize_t size = recv(launcher, part.data(), part.size(), MSG_PEEK);
    if (size > 0) {
      const char *last = std::find(part.data(), part.data() + size - 1, '\n');
      size = recv(launcher, part.data(), last + 1 - part.data(), 0);
    }
    if (size > 0)
      answer.append(part.data(), size);
    else if (size == 0 || errno != EINTR)
      fatal("the connection to the launcher is lost");
  }
  answer.pop_back();
  return answer;
}

std::string pmi_field(const std::string &message, const std::string &key) {
  const std::size_t found = std::min(message.find(" " + key + "="), message.find("\n" + key + "="));
  if (found == std::string::npos)
    fatal("a message of the launcher's protocol lacks `%s`: %s", key.c_str(), message.c_str());
  const std::size_t first = found + key.size() + 2;
  return message.substr(first, message.find_first_of(" \n", first) - first);
}

int number_in_environment(const char *name) {
  const char *text = std::getenv(name);
  return text != nullptr
             ? static_cast<int>(std::clamp(std::strtol(text, nullptr, 10), 0L, 1L << 30))
             : 0;
}

int launched_processes_on_node() { return number_in_environment("MPI_LOCALNRANKS"); }

bool is_launched_on_one_node() {
  if (number_in_environment("SLURM_STEP_NUM_NODES") > 1)
    return false;
  const auto is_set = [](const char *name) { return std::getenv(name) != nullptr; };
  if (std::ranges::none_of(std::array{"PMI_RANK", "PMI_FD", "PMI_PORT", "PMIX_RANK"}, is_set))
    return true;
  if (number_in_environment("MPIR_CVAR_NUM_CLIQUES") > 1)
    return false;
  for (const char *name : {"MPIR_CVAR_NOLOCAL", "MPIR_CVAR_NO_LOCAL", "MPIR_CVAR_ODD_EVEN_CLIQUES"})
    if (is_set(name) && std::string_view(std::getenv(name)) != "0")
      return false;
  const int on_node = launched_processes_on_node();
  return on_node != 0 ? on_node == number_in_environment("PMI_SIZE")
                      : number_in_environment("SLURM_STEP_NUM_NODES") == 1;
}

std::optional<LauncherStore> LauncherStore::open() {
  const int socket = number_in_environment("PMI_FD");
  const int size = number_in_environment("PMI_SIZE");
  // Hydra sets MPI_LOCALNRANKS, and lets MPICH introduce itself once more afterwards.
  if (socket == 0 || size < 2 || launched_processes_on_node() == 0)
    return std::nullopt;
  return LauncherStore(socket, number_in_environment("PMI_RANK"), size);
}

LauncherStore::LauncherStore(int socket, int rank, int size)
    : rank(rank), size(size), socket_(socket) {
  ask("init pmi_version=1 pmi_subversion=1");
  name_ = pmi_field(ask("get_my_kvsname"), "kvsname");
}

std::string LauncherStore::ask(const std::string &command) const {
  return ask_launcher(socket_, "cmd=" + command);
}

std::string LauncherStore::entry(const std::string &name, int process) const {
  return format("kvsname=%s key=%s-%d", name_.c_str(), name.c_str(), process);
}

void LauncherStore::publish(const std::string &name, const std::string &value) const {
  ask("put " + entry(name, rank) + " value=" + value);
}

void LauncherStore::barrier() const { ask("barrier_in"); }

std::optional<std::string> LauncherStore::look_up(const std::string &name, int process) const {
  const std::string answer = ask("get " + entry(name, process));
  return pmi_field(answer, "rc") == "0" ? std::optional(pmi_field(answer, "value")) : std::nullopt;
}

} // namespace weft::host
