// Known values, then a fuzzer: any text is either read or rejected by name.
// UNSUPPORTED: sanitize-thread
// RUN: %unitxx -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all %s %{source}/mpi-bridge/base/{settings,error}.cpp -o %t
// RUN: env ASAN_OPTIONS=detect_leaks=0 %run %t -seed=1 -runs=20000 -max_len=40 -artifact_prefix=%t. 2>&1 | FileCheck %s
// CHECK: known values hold
// CHECK: Done 20000 runs

#include "base/settings.h"

#include "base/error.h"
#include "expect.h"

#include <array>
#include <sstream>
#include <vector>

using namespace weft;

static Settings parse(const std::string &lines, char separator = '\0') {
  std::vector<std::string> entries;
  std::istringstream stream(lines);
  for (std::string entry; std::getline(stream, entry, separator);)
    entries.push_back(entry);
  std::vector<const char *> environment(entries.size() + 1);
  for (std::size_t index = 0; index < entries.size(); ++index)
    environment[index] = entries[index].c_str();
  return parse_settings(environment.data());
}

static bool is_rejected(const std::string &entry) {
  try {
    parse(entry);
    return false;
  } catch (const Error &error) {
    EXPECT(std::string(error.what()).starts_with(entry + " is not valid; "));
    return true;
  }
}

extern "C" int LLVMFuzzerInitialize(int *, char ***) {
  EXPECT(parse("WEFT_VCIS= 4\r").vcis == 4 && !parse("WEFT_VCIS=").vcis);
  EXPECT(parse("WEFT_VCI_POLICY=Round-Robin").vci_policy ==
         VciPolicy::RoundRobin);
  EXPECT(parse("WEFT_TIMEOUT=2.5s").timeout == 2.5);
  EXPECT(parse("WEFT_CHECK=on").check && !parse("WEFT_CHECK=0").check);
  EXPECT(parse("WEFT_STATS=JSON:/A/b:c").stats_file == "/A/b:c");
  for (const char *bad :
       {"WEFT_VCIS=0", "WEFT_VCIS=-1", "WEFT_VCIS=4x", "WEFT_VCIS=99999999999",
        "WEFT_TIMEOUT=1,5", "WEFT_TIMEOUT=nan", "WEFT_TIMEOUT=-1",
        "WEFT_CHECK=2", "WEFT_STATS=csv",
        "WEFT_STATS=json:", "WEFT_VCI_POLICY=shared"})
    EXPECT(is_rejected(bad));
  fputs("known values hold\n", stderr);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, std::size_t size) {
  constexpr std::array names{"VCIS",    "VCI_POLICY", "PROGRESS", "MATCHER",
                             "TIMEOUT", "CHECK",      "STATS"};
  const std::string value(data, size);
  if (value.find_first_of(std::string("\0\n", 2)) != std::string::npos)
    return 0;
  for (const char *name : names) {
    const std::string entry = "WEFT_" + std::string(name) + "=" + value;
    if (size % names.size() != 0 && name != names[size % names.size()])
      continue;
    if (is_rejected(entry))
      continue;
    const std::string described = describe(parse(entry));
    EXPECT(describe(parse(described, '\n')) == described);
  }
  return 0;
}
