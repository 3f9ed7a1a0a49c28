#include "net/transport.h"

#include "base/error.h"

namespace weft::net {

void fail_connection(int process, const char *cause) {
  fatal("the connection to process %d has failed: %s; that process has ended, or the network to "
        "its node is down",
        process, cause);
}

} // namespace weft::net
