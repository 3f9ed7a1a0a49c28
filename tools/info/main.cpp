// weft-info: versions, settings, and where the ranks of a job would run.

#include "base/error.h"
#include "base/settings.h"
#include "host/library.h"
#include "info/job_map.h"
#include "info/protocol_table.h"
#include "net/backends/choice.h"

#include <array>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <hwloc.h>
#include <mpi.h>
#include <optional>
#include <span>
#include <string_view>
#include <unistd.h>

namespace weft {
namespace {

constexpr const char *usage = R"(usage: weft-info [-n P] [-t T] [--protocols] [--globals PROGRAM]

Prints Weft's versions and settings, and the core and VCI that each rank of
'weftrun -n P -t T' would get on this machine. It starts nothing.

  -n P       processes (default: 1)
  -t T       threads in each (default: OMP_NUM_THREADS, or an equal share of the cores)
  --protocols
             print instead how a message moves, by its distance, layout and size
  --globals PROGRAM
             list instead the writable variables of a program and its libraries, and their calls
             of C library functions that keep state: what the ranks of a region would share
  --version  print only the versions
  --help     print this text

To ask about another machine, describe it to hwloc:
  HWLOC_SYNTHETIC='package:2 numa:1 l3:4 core:16 pu:2' weft-info -n 2 -t 64
)";

struct Options {
  int processes = 1;
  int threads = 0;
  bool help = false;
  bool version = false;
  bool protocols = false;
  std::optional<std::string> globals_of;
};

int parse_count(const std::string &name, std::string_view text) {
  constexpr int largest = 9999999;
  int count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end() || count < 1 || count > largest)
    fail(MPI_ERR_ARG, "%s must be a whole number from 1 to %d, not '%s'", name.c_str(), largest,
         std::string(text).c_str());
  return count;
}

// As for weftrun, an option has one dash or two, and its value may follow an
// equals sign.
Options parse_options(std::span<char *const> arguments) {
  Options options;
  for (auto next = arguments.begin(); next != arguments.end();) {
    const std::string argument = *next++;
    const std::size_t equals = argument.find('=');
    const std::string name = argument.substr(0, equals).substr(argument.starts_with("--") ? 1 : 0);
    if (name == "-h" || name == "-help") {
      options.help = true;
    } else if (name == "-version") {
      options.version = true;
    } else if (name == "-protocols") {
      options.protocols = true;
    } else if (name != "-n" && name != "-np" && name != "-t" && name != "-globals") {
      fail(MPI_ERR_ARG, "unknown argument '%s' (see weft-info --help)", argument.c_str());
    } else if (equals == std::string::npos && next == arguments.end()) {
      fail(MPI_ERR_ARG, "%s needs a value", name.c_str());
    } else if (name == "-globals") {
      options.globals_of = equals != std::string::npos ? argument.substr(equals + 1) : *next++;
    } else {
      (name == "-t" ? options.threads : options.processes) =
          parse_count(name, equals != std::string::npos ? argument.substr(equals + 1) : *next++);
    }
  }
  return options;
}

int threads_from_environment() {
  const char *value = std::getenv("OMP_NUM_THREADS");
  const std::string_view list = value != nullptr ? value : "";
  return list.empty() ? 0 : parse_count("OMP_NUM_THREADS", list.substr(0, list.find(',')));
}

void print_versions() {
  const host::Library &library = host::library();
  std::printf("Weft " WEFT_VERSION " (" WEFT_LOCKING_NAME ")\n" WEFT_COMPILER "\n"
              "libomp " WEFT_LIBOMP_VERSION " with Weft's hooks\n"
              "%s %s%s\n"
              "hwloc " HWLOC_VERSION "\n",
              library.name.c_str(), library.version.c_str(),
              library.device.empty() ? "" : (" (" + library.device + ")").c_str());
}

void list_globals(const std::string &program) {
  const auto lister = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() /
                      "libexec/weft-globals";
  execl(lister.c_str(), lister.c_str(), program.c_str(), nullptr);
  fail(MPI_ERR_OTHER, "cannot run %s: %s", lister.c_str(), std::strerror(errno));
}

void print_report(const Options &options) {
  settings = parse_settings(environ);
  const int threads = options.threads != 0 ? options.threads : threads_from_environment();
  print_versions();
  std::printf("\n%s\n", describe(settings).c_str());
  const auto [backend, reason] = net::choose_backend();
  std::printf("Between nodes: %s, because %s\n", name_of(backend).c_str(), reason);
  print_machine();
  print_job_map(options.processes, threads);
}

} // namespace
} // namespace weft

int main(int argc, char **argv) try {
  const weft::Options options = weft::parse_options({argv + 1, argv + argc});
  if (options.help)
    std::fputs(weft::usage, stdout);
  else if (options.version)
    weft::print_versions();
  else if (options.protocols)
    weft::print_protocol_table();
  else if (options.globals_of)
    weft::list_globals(*options.globals_of);
  else
    weft::print_report(options);
  return 0;
} catch (const std::exception &error) {
  std::fprintf(stderr, "weft-info: %s\n", error.what());
  return 2;
}
