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
  // In place, since a copy of the whole would wait for the narrow stores.
  void read() {
    uint16_t status;
    asm volatile("fnstcw %0; fnstsw %1; stmxcsr %2"
                 : "=m"(x87_control), "=a"(status), "=m"(sse));
    x87_status = status & x87_flags;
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
  void read() { fegetenv(&all); }
  void replace(const kmp_floating_point &) const { fesetenv(&all); }
};

#endif

inline kmp_floating_point __kmp_current_floating_point() {
  kmp_floating_point now;
  now.read();
  return now;
}

// At its end, the thread has them as at its beginning.
class kmp_kept_thread_state {
  const int error = errno;
  const locale_t locale = uselocale(nullptr);
  const kmp_floating_point floating_point = __kmp_current_floating_point();

public:
  ~kmp_kept_thread_state() {
    if (uselocale(nullptr) != locale)
      uselocale(locale);
    floating_point.replace(__kmp_current_floating_point());
    errno = error;
  }
};

#endif
