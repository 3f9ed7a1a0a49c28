#include "net/launcher.h"

#include "base/error.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <sys/socket.h>

namespace weft {
namespace {

// Each costs every process a question to the launcher.
constexpr int processes_asked = 16;

// One exchange of version 1 of the PMI protocol, which is lines of key=value words.
std::string ask(int launcher, const std::string &command) {
  const std::string line = "cmd=" + command + "\n";
  if (send(launcher, line.data(), line.size(), MSG_NOSIGNAL) != std::ssize(line))
    fatal("the connection to the launcher is lost");
  std::string answer;
  for (char letter = ' '; letter != '\n';) {
    const ssize_t received = recv(launcher, &letter, 1, 0);
    if (received == 1)
      answer += letter;
    else if (received == 0 || errno != EINTR)
      fatal("the connection to the launcher is lost");
  }
  return answer;
}

std::string field(const std::string &answer, const std::string &key) {
  const std::size_t found = answer.find(" " + key + "=");
  if (found == std::string::npos)
    fatal("the launcher's answer lacks `%s`: %s", key.c_str(), answer.c_str());
  const std::size_t first = found + key.size() + 2;
  return answer.substr(first, answer.find_first_of(" \n", first) - first);
}

} // namespace

int number_in_environment(const char *name) {
  const char *text = std::getenv(name);
  return text != nullptr
             ? static_cast<int>(std::clamp(std::strtol(text, nullptr, 10), 0L, 1L << 30))
             : 0;
}

int launched_process_count() {
  if (const int size = number_in_environment("PMI_SIZE"))
    return size;
  for (const char *sign : {"PMI_RANK", "PMI_FD", "PMI_PORT", "PMIX_RANK"})
    if (std::getenv(sign) != nullptr)
      return 0;
  return 1;
}

std::optional<int> agree_through_launcher(int value) {
  const int launcher = number_in_environment("PMI_FD");
  const int size = launched_process_count();
  // Hydra sets MPI_LOCALNRANKS, and lets MPICH introduce itself once more afterwards.
  if (launcher == 0 || size < 2 || number_in_environment("MPI_LOCALNRANKS") == 0)
    return std::nullopt;
  ask(launcher, "init pmi_version=1 pmi_subversion=1");
  const std::string store = field(ask(launcher, "get_my_kvsname"), "kvsname");
  const auto entry = [&](int process) {
    return format("kvsname=%s key=weft-vcis-%d", store.c_str(), process);
  };
  if (const int rank = number_in_environment("PMI_RANK"); rank < processes_asked)
    ask(launcher, format("put %s value=%d", entry(rank).c_str(), value));
  ask(launcher, "barrier_in");
  long largest = 0;
  for (int process = 0; process < std::min(size, processes_asked); ++process)
    largest = std::max(
        largest,
        std::strtol(field(ask(launcher, "get " + entry(process)), "value").c_str(), nullptr, 10));
  return static_cast<int>(largest);
}

} // namespace weft
