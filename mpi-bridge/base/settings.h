// The WEFT_* environment variables.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weft {

enum class VciPolicy : std::uint8_t { Dedicated, RoundRobin };
enum class NetworkKind : std::uint8_t { Automatic, Ucx, Ofi, Streams, Mpi, Simulated };

// As in WEFT_NETWORK.
std::string name_of(NetworkKind kind);
enum class StatsFormat : std::uint8_t { Off, Table, Json };

enum class CopyChoice : std::uint8_t { Measured, Cached, NonTemporal, Direct };

// One for each thread of the largest team.
inline constexpr int max_vcis = 4096;

struct Settings {
  std::optional<int> vcis; // WEFT_VCIS
  VciPolicy vci_policy = VciPolicy::Dedicated;
  NetworkKind network = NetworkKind::Automatic;
  std::uint32_t network_seed = 0;           // of the simulated network
  std::uint32_t network_failure_period = 0; // 0 if no send fails
  bool serial_progress = false;             // WEFT_PROGRESS
  bool list_matcher = false;                // WEFT_MATCHER
  CopyChoice copy = CopyChoice::Measured;
  bool openmp_integration = true;
  bool check = false;
  double timeout = 0; // seconds; 0 is none
  StatsFormat stats = StatsFormat::Off;
  std::string stats_file; // empty for standard error
  std::string trace_file; // empty for none
  bool lend = false;

  // Whether ranks have counters.
  bool counts() const { return stats != StatsFormat::Off || !trace_file.empty(); }
};

// Reads "NAME=value" strings up to a null pointer. Throws an Error for a bad value.
Settings parse_settings(const char *const *environment);

// For the commands. False if a setting is bad, which the start of MPI reports.
bool asks_for_lending(const char *const *environment);

// A sentence for each variable that is no setting, but whose name comes close to one's.
std::vector<std::string> find_misspelt_settings(const char *const *environment);

// One "NAME=value" line for each setting, in the form that parse_settings reads.
std::string describe(const Settings &values);

// Set by MPI_Init.
inline Settings settings;

} // namespace weft
