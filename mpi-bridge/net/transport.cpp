#include "net/transport.h"

#include "base/error.h"

#include <thread>

namespace weft::net {

void fail_connection(int process, const char *cause) {
  // If that process has failed, the launcher is about to end the job with its status, not ours.
  std::this_thread::sleep_for(std::chrono::seconds(1));
  fatal("the connection to process %d has failed: %s; that process has ended, or the network to "
        "its node is down",
        process, cause);
}

} // namespace weft::net
