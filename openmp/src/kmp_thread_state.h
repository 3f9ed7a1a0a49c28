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
class kmp_floating_point {
  static constexpr uint16_t x87_flags = 0xbf;

  uint16_t x87_control, x87_status;
  unsigned sse;

public:
  static kmp_floating_point current() {
    kmp_floating_point read;
    asm volatile("fnstcw %0; fnstsw %1"
                 : "=m"(read.x87_control), "=a"(read.x87_status));
    read.x87_status &= x87_flags;
    read.sse = _mm_getcsr();
    return read;
  }

  void replace(const kmp_floating_point &current) const {
    if (current.sse != sse)
      _mm_setcsr(sse);
    if (current.x87_control == x87_control && current.x87_status == x87_status)
      return;
    fenv_t all;
    asm volatile("fnstenv %0" : "=m"(all));
    all.__control_word = x87_control;
    all.__status_word = (all.__status_word & ~x87_flags) | x87_status;
    asm volatile("fldenv %0" : : "m"(all));
  }
};

#else

class kmp_floating_point {
  fenv_t all;

public:
  static kmp_floating_point current() {
    kmp_floating_point read;
    fegetenv(&read.all);
    return read;
  }

  void replace(const kmp_floating_point &) const { fesetenv(&all); }
};

#endif

// At its end, the thread has them as at its beginning.
class kmp_kept_thread_state {
  const int error = errno;
  const locale_t locale = uselocale(nullptr);
  const kmp_floating_point floating_point = kmp_floating_point::current();

public:
  ~kmp_kept_thread_state() {
    if (uselocale(nullptr) != locale)
      uselocale(locale);
    floating_point.replace(kmp_floating_point::current());
    errno = error;
  }
};

#endif
