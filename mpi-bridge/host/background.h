// Whichever thread polls MPICH also advances the program's nonblocking collectives between
// processes, and so runs their operators. A user's operator must not run on a thread that the
// program does not know of, so the progress thread keeps out of MPICH while one may be due.
#pragma once

#include "host/handles.h"

#include <vector>

namespace weft::host {

// Spans the progress thread's calls into the library.
class BackgroundAccess {
public:
  // With `is_needed`, another process could wait forever unless the thread polls.
  explicit BackgroundAccess(bool is_needed);
  ~BackgroundAccess();
  BackgroundAccess(const BackgroundAccess &) = delete;
  BackgroundAccess &operator=(const BackgroundAccess &) = delete;

  // False while such a scope on this thread keeps it out. Ask before each poll of the library.
  static bool may_poll() { return !is_kept_out; }

private:
  static inline WEFT_THREAD_LOCAL bool is_kept_out = false;
};

// The requests of those collectives, and the calls that are making one.
inline constinit std::atomic<int> reductions_with_user_operators = 0;

// Spans a call that makes a request for a reduction.
class ReductionStart {
public:
  WEFT_INLINE ReductionStart(MPI_Op op, MPI_Request *request)
      : request_(is_predefined_handle(op) ? nullptr : request) {
    if (request_ != nullptr)
      begin();
  }
  WEFT_INLINE ~ReductionStart() {
    if (request_ != nullptr)
      end();
  }
  ReductionStart(const ReductionStart &) = delete;
  ReductionStart &operator=(const ReductionStart &) = delete;

private:
  void begin();
  void end();

  MPI_Request *request_;
};

// Spans a call that may free requests.
class RequestRelease {
public:
  WEFT_INLINE RequestRelease(int count, const MPI_Request *requests) {
    if (reductions_with_user_operators.load(std::memory_order_relaxed) != 0) [[unlikely]]
      begin(count, requests);
  }
  WEFT_INLINE ~RequestRelease() {
    if (watched_ != nullptr) [[unlikely]]
      end();
  }
  RequestRelease(const RequestRelease &) = delete;
  RequestRelease &operator=(const RequestRelease &) = delete;

private:
  using Places = std::vector<std::pair<const MPI_Request *, MPI_Request>>;

  void begin(int count, const MPI_Request *requests);
  void end();

  Places *watched_ = nullptr; // owned
};

} // namespace weft::host
