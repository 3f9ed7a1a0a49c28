// What C keeps for each thread, but each task takes to be its own: errno, the
// locale and the floating-point environment. kmp_fiber sees to exceptions.

#ifndef KMP_THREAD_STATE_H
#define KMP_THREAD_STATE_H

#include <cerrno>
#include <cfenv>
#include <clocale>
#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>

// fegetenv and fesetenv take longer than a small task does.
class kmp_kept_floating_point {
  static constexpr uint16_t x87_flags = 0xbf;

  struct x87_words {
    uint16_t control, status;

    x87_words() {
      asm volatile("fnstcw %0; fnstsw %1" : "=m"(control), "=a"(status));
      status &= x87_flags;
    }
  };

  const x87_words x87;
  const unsigned sse = _mm_getcsr();

public:
  ~kmp_kept_floating_point() {
    if (_mm_getcsr() != sse)
      _mm_setcsr(sse);
    if (x87_words now; now.control == x87.control && now.status == x87.status)
      return;
    fenv_t all;
    asm volatile("fnstenv %0" : "=m"(all));
    all.__control_word = x87.control;
    all.__status_word = (all.__status_word & ~x87_flags) | x87.status;
    asm volatile("fldenv %0" : : "m"(all));
  }
};

#else

class kmp_kept_floating_point {
  fenv_t all;

public:
  kmp_kept_floating_point() { fegetenv(&all); }
  ~kmp_kept_floating_point() { fesetenv(&all); }
};

#endif

// At its end, the thread has them as at its beginning.
class kmp_kept_thread_state {
  const int error = errno;
  const locale_t locale = uselocale(nullptr);
  const kmp_kept_floating_point floating_point;

public:
  ~kmp_kept_thread_state() {
    if (uselocale(nullptr) != locale)
      uselocale(locale);
    errno = error;
  }
};

#endif
