// What the job's launcher can tell before MPI_Init.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace weft::net {

// 0 if the launcher does not say.
int launched_processes_on_node();
// True only if it is sure that no process will count as remote.
bool is_launched_on_one_node();

// What the job's first few processes pass. Collective, and only before MPICH starts. Empty unless
// the launcher is MPICH's own, whose key-value store this uses.
std::vector<std::pair<int, int>> gather_through_launcher(std::pair<int, int> values);

// One exchange in version 1 of the PMI protocol, which is lines of key=value words. Both end the
// job if they fail.
std::string ask_launcher(int launcher, const std::string &request);
std::string pmi_field(const std::string &message, const std::string &key);

// 0 unless the variable starts with a positive number.
int number_in_environment(const char *name);

} // namespace weft::net
