#include "supervisor/pmi_relay.h"

#include "host/launcher.h"
#include "linkage.h"

#include <regex>
#include <sys/socket.h>

namespace weft::ranks {
namespace {

using host::number_in_environment;
using host::pmi_field;

// This process may run an MPI of its own, which uses the same keys and names its shared memory
// after the store. The ranks' keys and their name for the store start with this.
const std::string own_mark = "r";

// A rank that has gone is noticed when it is reaped.
void send_line(int socket, const std::string &line) {
  send(socket, (line + "\n").data(), line.size() + 1, MSG_NOSIGNAL);
}

// The length of the first request in `text` without its last newline, or npos. Only a spawn has
// several lines.
std::size_t request_length(const std::string &text) {
  if (!text.starts_with("mcmd="))
    return text.find('\n');
  const std::size_t end = text.find("\nendcmd\n");
  return end == std::string::npos ? end : end + std::string_view("\nendcmd").size();
}

} // namespace

bool PmiRelay::is_offered() { return number_in_environment("PMI_FD") != 0; }

PmiRelay::PmiRelay(int ranks)
    : launcher_(is_offered() ? number_in_environment("PMI_FD") : -1), clients_(ranks) {}

std::string PmiRelay::ask(const std::string &request) const {
  return host::ask_launcher(launcher_, request);
}

RankNumbers PmiRelay::introduce() {
  const int own = number_in_environment("PMI_RANK"), ranks = static_cast<int>(clients_.size());
  ask("cmd=init pmi_version=1 pmi_subversion=1");
  const std::string entry =
      "kvsname=" + pmi_field(ask("cmd=get_my_kvsname"), "kvsname") + " key=weft-ranks-";
  ask("cmd=put " + entry + std::to_string(own) + " value=" + std::to_string(ranks));
  ask("cmd=barrier_in");
  RankNumbers numbers{};
  for (int process = 0; process < number_in_environment("PMI_SIZE"); ++process) {
    const std::string found = ask("cmd=get " + entry + std::to_string(process));
    if (pmi_field(found, "rc") != "0")
      refuse("process %d does not run its ranks as this one does; start the job with weftrun "
             "--ranks-as-threads or with weftexec",
             process);
    const int count = std::stoi(pmi_field(found, "value"));
    has_equal_processes_ &= count == ranks;
    numbers.first += process < own ? count : 0;
    numbers.total += count;
  }
  return numbers;
}

void PmiRelay::take_leave() const { ask("cmd=finalize"); }

void PmiRelay::abort(int status) const {
  send_line(launcher_, "cmd=abort exitcode=" + std::to_string(status));
}

// The launcher's has blocks of (first node, nodes, processes on each), bare nodes, and repeats such
// as "[…]x2". Without one, MPICH compares the names of the nodes.
std::string PmiRelay::process_mapping(const std::string &request) const {
  std::string rest = ask(request), scaled;
  if (!has_equal_processes_)
    return "cmd=get_result rc=1";
  const std::regex entry(R"(\((\d+,\d+),(\d+)\)|([,\[])(\d+))");
  for (std::smatch found; std::regex_search(rest, found, entry); rest = found.suffix()) {
    const bool is_bare = found[4].matched;
    const std::string nodes = is_bare ? found[4].str() + ",1" : found[1].str();
    const std::size_t ranks = (is_bare ? 1 : std::stoul(found[2])) * clients_.size();
    scaled +=
        found.prefix().str() + found[3].str() + "(" + nodes + "," + std::to_string(ranks) + ")";
  }
  return scaled + rest;
}

std::string PmiRelay::answer(Client &client, std::string request) {
  if (request.starts_with("cmd=init ")) {
    client.phase = RankPhase::Running;
    return "cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=1";
  }
  if (request == "cmd=finalize") {
    client.phase = RankPhase::Finalized;
    return "cmd=finalize_ack rc=0";
  }
  if (request == "cmd=barrier_in") {
    if (++in_barrier_ % clients_.size() == 0) {
      ask(request);
      for (const Client &each : clients_)
        send_line(each.socket, "cmd=barrier_out");
    }
    return "";
  }
  // Only the last command of a spawn is answered.
  if (request.starts_with("mcmd=") &&
      pmi_field(request, "spawnssofar") != pmi_field(request, "totspawns"))
    return send_line(launcher_, request), "";
  if (request == "cmd=get_my_kvsname")
    return "cmd=my_kvsname rc=0 kvsname=" + own_mark + pmi_field(ask(request), "kvsname");
  if (const std::size_t store = request.find(" kvsname=" + own_mark); store != std::string::npos)
    request.erase(request.find('=', store) + 1, own_mark.size());
  if (request.ends_with(" key=PMI_process_mapping"))
    return process_mapping(request);
  // The keys that the launcher itself fills start with "P".
  if (const std::size_t key = request.find(" key=");
      key != std::string::npos && key != request.find(" key=P"))
    request.insert(request.find('=', key) + 1, own_mark);
  return ask(request);
}

std::optional<int> PmiRelay::serve(int rank, std::string_view bytes) {
  Client &client = clients_[rank];
  client.unread += bytes;
  for (std::size_t length; (length = request_length(client.unread)) != std::string::npos;) {
    const std::string request = client.unread.substr(0, length);
    client.unread.erase(0, length + 1);
    if (request.starts_with("cmd=abort"))
      return std::atoi(pmi_field(request, "exitcode").c_str());
    if (const std::string reply = answer(client, request); !reply.empty())
      send_line(client.socket, reply);
  }
  return std::nullopt;
}

} // namespace weft::ranks
