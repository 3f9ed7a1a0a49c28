// The command line of weftrun and weftexec, which is mpiexec's with a few more options.

#ifndef WEFT_WRAPPERS_COMMAND_LINE_H
#define WEFT_WRAPPERS_COMMAND_LINE_H

#include <string>
#include <vector>

namespace weft {

/// The launcher may put it at the end of LD_PRELOAD, for mpiexec alone.
inline constexpr const char *oneSessionLibrary = "libweft-one-session.so";

using Words = std::vector<std::string>;

struct Option {
  std::string name; ///< Without dashes. -np is "n".
  Words values;
};

/// One of the parts between colons.
struct Segment {
  std::vector<Option> options;
  Words program;

  /// The last of that name, or null.
  [[nodiscard]] Option *find(std::string_view name);
};

/// Throws std::invalid_argument with a sentence for the user. Parsing ends at an option that only
/// asks for information, such as -help.
std::vector<Segment> parseCommandLine(Words words);

/// Throws likewise unless `text` is a number of processes or threads.
int countIn(const std::string &text, const std::string &what);

/// Whether mpiexec treats all processes alike under this option, and starts them on this machine.
bool isBlindToProcesses(const Option &option);

} // namespace weft

#endif
