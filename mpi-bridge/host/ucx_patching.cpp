// When UCX is loaded, it patches the C library's memory functions. For each of about eighty patches
// it spins for 5 ms, so that other threads can leave the code first; that is nine tenths of a job's
// start. A process with one thread need not wait, so Weft then turns to UCX's plain way to patch.
//
// This runs before Weft's own constructors.

#include <cstddef>
#include <dlfcn.h>

extern "C" [[gnu::visibility("default")]] int
ucm_bistro_apply_patch_atomic(void *code, const void *patch, std::size_t size) {
  // The C library has this flag from version 2.32 on.
  static const auto *const is_alone =
      static_cast<const char *>(dlsym(RTLD_DEFAULT, "__libc_single_threaded"));
  static void *const ucm = dlopen("libucm.so.0", RTLD_LAZY | RTLD_NOLOAD);
  const char *const way = is_alone != nullptr && *is_alone != 0 ? "ucm_bistro_apply_patch"
                                                                : "ucm_bistro_apply_patch_atomic";
  // UCX's status is one byte.
  using Patch = signed char (*)(void *, const void *, std::size_t);
  return reinterpret_cast<Patch>(dlsym(ucm != nullptr ? ucm : RTLD_NEXT, way))(code, patch, size);
}
