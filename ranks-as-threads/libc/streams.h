// Descriptors 0, 1 and 2, which a process would have to itself.
//
// The ranks cannot have a descriptor table each, because the host uses its sockets from any thread.
// So a rank that redirects a standard descriptor gets a private one in its place.

#pragma once

#include "libc/lines.h"

namespace weft::ranks {

void join_streams();
// In a forked child, where the private descriptors become the standard ones.
void leave_streams();

// What the kernel calls the rank's `descriptor`.
int real_descriptor(int descriptor);

// Makes the rank's standard descriptors the process's, for a child to inherit.
class InheritedStreams {
public:
  InheritedStreams();
  ~InheritedStreams();
  InheritedStreams(const InheritedStreams &) = delete;

private:
  OutputSection section_;
  int saved_[3] = {-1, -1, -1};
};

} // namespace weft::ranks
