// Carries texts between the processes of a job that is ending. Waits sleep. Failures are thrown.
#pragma once

#include <mpi.h>
#include <string>
#include <string_view>

namespace weft::host {

class TextExchange {
public:
  // Both are collective over all processes.
  TextExchange();
  ~TextExchange();
  TextExchange(const TextExchange &) = delete;
  TextExchange &operator=(const TextExchange &) = delete;

  // Returns once the other process has begun to receive it, so that nothing piles up there.
  void send(std::string_view text, int process) const;
  std::string receive(int process) const;

private:
  MPI_Comm comm_;
};

} // namespace weft::host
