// Collective reads and writes. Small pieces of many ranks are merged into large system calls.
//
// The file is cut into stripes, which are dealt to aggregating ranks. Each rank announces its share
// of a stripe to that stripe's aggregator, so nobody looks at ranks or stripes that do not concern
// it. An aggregator copies straight from or to the buffers of its process's ranks. Only those of
// other processes send it their data.
#pragma once

#include "io/access.h"
#include "io/agreement.h"

namespace weft::io {

// The part of the file that the ranks of a process cover in one call. All of them add to it before
// they meet, and one takes it afterwards.
class ProcessSpan {
public:
  void add(Range range) {
    const std::lock_guard guard(mutex_);
    range_ = range_.joined(range);
  }
  Range take() {
    const std::lock_guard guard(mutex_);
    return std::exchange(range_, {});
  }

private:
  std::mutex mutex_;
  Range range_;
};

inline Choice merging_in(const FileHints &hints, Direction direction) {
  return direction == Direction::Write ? hints.merge_writes : hints.merge_reads;
}

// `access` is null if making it has failed, which the agreement knows. Without a `span`, nothing is
// merged. Returns the bytes moved.
std::size_t perform_together(Comm &comm, Agreement &agreement, Access *access, ProcessSpan *span);

} // namespace weft::io
