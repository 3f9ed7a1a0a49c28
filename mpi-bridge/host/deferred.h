// At MPI_THREAD_MULTIPLE, the level that Weft asks for, MPICH holds a lock while it runs an error
// handler or frees a generalized request. Such a callback could then not call MPI. So Weft gives
// MPICH callbacks that only take a note, and runs the user's once MPICH has returned.
#pragma once

#include "base/compiler.h"

#include <memory>
#include <utility>

namespace weft::host {

class DeferredCall {
public:
  DeferredCall() = default;
  DeferredCall(const DeferredCall &) = delete;
  DeferredCall &operator=(const DeferredCall &) = delete;
  virtual ~DeferredCall() = default;

  // Takes what the call into MPICH returned, and gives what it is to return.
  virtual int run(int result) = 0;

  DeferredCall *next = nullptr;
};

// The newest first.
inline WEFT_THREAD_LOCAL DeferredCall *deferred_calls = nullptr;

inline void defer(std::unique_ptr<DeferredCall> call) {
  call->next = deferred_calls;
  deferred_calls = call.release();
}

WEFT_COLD inline int run_deferred_calls(int result) {
  DeferredCall *oldest = nullptr;
  while (DeferredCall *call = deferred_calls)
    deferred_calls = std::exchange(call->next, std::exchange(oldest, call));
  while (oldest != nullptr) {
    const std::unique_ptr<DeferredCall> call(std::exchange(oldest, oldest->next));
    result = call->run(result);
  }
  return result;
}

WEFT_INLINE int after_call(int result) {
  if (deferred_calls != nullptr) [[unlikely]]
    return run_deferred_calls(result);
  return result;
}

} // namespace weft::host
