#include "net/backends/launcher.h"

#include "base/error.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <sys/socket.h>
#include <unistd.h>

namespace weft::net {
namespace {

// Each costs every process a question to the launcher.
constexpr int processes_asked = 16;

} // namespace

std::string ask_launcher(int launcher, const std::string &request) {
  const std::string line = request + "\n";
  if (send(launcher, line.data(), line.size(), MSG_NOSIGNAL) != std::ssize(line))
    fatal("the connection to the launcher is lost");
  std::string answer;
  for (char letter = ' ';;) {
    const ssize_t received = recv(launcher, &letter, 1, 0);
    if (received == 1 && letter == '\n')
      return answer;
    if (received == 1)
      answer += letter;
    else if (received == 0 || errno != EINTR)
      fatal("the connection to the launcher is lost");
  }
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
  const auto is_set = [](const char *name) { return std::getenv(name) != nullptr; };
  if (std::ranges::none_of(std::array{"PMI_RANK", "PMI_FD", "PMI_PORT", "PMIX_RANK"}, is_set))
    return true;
  for (const char *name : {"MPIR_CVAR_NOLOCAL", "MPIR_CVAR_NUM_CLIQUES", "MPIR_CVAR_NO_LOCAL",
                           "MPIR_CVAR_ODD_EVEN_CLIQUES"})
    if (is_set(name) && std::string_view(std::getenv(name)) != "0")
      return false;
  const int on_node = launched_processes_on_node();
  return on_node != 0 ? on_node == number_in_environment("PMI_SIZE")
                      : number_in_environment("SLURM_STEP_NUM_NODES") == 1;
}

std::vector<std::pair<int, int>> gather_through_launcher(std::pair<int, int> values) {
  const int launcher = number_in_environment("PMI_FD");
  const int size = number_in_environment("PMI_SIZE");
  // Hydra sets MPI_LOCALNRANKS, and lets MPICH introduce itself once more afterwards.
  if (launcher == 0 || size < 2 || launched_processes_on_node() == 0)
    return {};
  ask_launcher(launcher, "cmd=init pmi_version=1 pmi_subversion=1");
  const std::string store = pmi_field(ask_launcher(launcher, "cmd=get_my_kvsname"), "kvsname");
  const auto entry = [&](int process) {
    return format("kvsname=%s key=weft-vcis-%d", store.c_str(), process);
  };
  const int rank = number_in_environment("PMI_RANK");
  ask_launcher(launcher,
               format("cmd=put %s value=%d,%d", entry(rank).c_str(), values.first, values.second));
  ask_launcher(launcher, "cmd=barrier_in");
  const auto values_of = [&](int process) {
    const std::string answer = ask_launcher(launcher, "cmd=get " + entry(process));
    if (pmi_field(answer, "rc") != "0") {
      print_message(format("process %d is not linked with Weft, or has another WEFT_NETWORK; all "
                           "processes of a job must agree in both",
                           process));
      ask_launcher(launcher, "cmd=abort exitcode=1");
      _exit(EXIT_FAILURE);
    }
    char *comma = nullptr;
    const std::string text = pmi_field(answer, "value");
    const auto first = static_cast<int>(std::strtol(text.c_str(), &comma, 10));
    return std::pair(first, static_cast<int>(std::strtol(comma + 1, nullptr, 10)));
  };
  // Some process notices each one that is missing.
  values_of((rank + 1) % size);
  std::vector<std::pair<int, int>> all(std::min(size, processes_asked));
  for (int process = 0; process < std::ssize(all); ++process)
    all[process] = values_of(process);
  return all;
}

} // namespace weft::net
