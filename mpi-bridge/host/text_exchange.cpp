#include "host/text_exchange.h"

#include "base/backoff.h"
#include "host/communicators.h"
#include "host/mpich.h"

namespace weft::host {
namespace {

// Most processes wait for their turn, and may share a core with the one that works.
template <class Test> void sleep_until_done(Test test) {
  int done = 0;
  for (Backoff backoff; check(test(&done)), done == 0;)
    backoff.pause();
}

} // namespace

TextExchange::TextExchange() : comm_(duplicate(MPI_COMM_WORLD)) {}

TextExchange::~TextExchange() { mpich.Comm_free(&comm_); }

void TextExchange::send(std::string_view text, int process) const {
  MPI_Request request = MPI_REQUEST_NULL;
  check(mpich.Issend(text.data(), static_cast<int>(text.size()), MPI_CHAR, process, 0, comm_,
                     &request));
  sleep_until_done([&](int *done) { return mpich.Test(&request, done, MPI_STATUS_IGNORE); });
}

std::string TextExchange::receive(int process) const {
  MPI_Status status{};
  sleep_until_done([&](int *done) { return mpich.Iprobe(process, 0, comm_, done, &status); });
  int size = 0;
  check(mpich.Get_count(&status, MPI_CHAR, &size));
  std::string text(size, '\0');
  check(mpich.Recv(text.data(), size, MPI_CHAR, process, 0, comm_, MPI_STATUS_IGNORE));
  return text;
}

} // namespace weft::host
