// Standard output and standard error leave a rank in whole lines.
//
// Signal handlers print too, so nothing here calls malloc.

#pragma once

#include <string_view>

namespace weft::ranks {

// Holds the process's output lock, unless a signal has interrupted the thread while it held it.
class OutputSection {
public:
  OutputSection();
  ~OutputSection();
  OutputSection(const OutputSection &) = delete;

private:
  bool is_outermost_;
};

void lock_output();
void unlock_output();

// `stream` is 1 or 2. Inside an OutputSection, unless the process is ending.
bool write_in_lines(int stream, std::string_view bytes);
bool has_unfinished_line(int stream);
void write_unfinished_line(int stream, bool add_newline);

} // namespace weft::ranks
