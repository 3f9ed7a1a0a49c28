#include "net/ucx_start.h"

#include <dlfcn.h>

// Null is UCX's answer for a flush that is complete at once.
extern "C" [[gnu::visibility("default")]] void *ucp_worker_flush_nb(void *worker, unsigned flags,
                                                                    void *callback) {
  static const auto in_ucx =
      reinterpret_cast<decltype(&ucp_worker_flush_nb)>(dlsym(RTLD_NEXT, "ucp_worker_flush_nb"));
  return weft::skips_ucx_flush ? nullptr : in_ucx(worker, flags, callback);
}
