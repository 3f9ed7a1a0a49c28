// Code that blocks in MPI keeps errno, its locale and its floating-point
// environment, whatever the tasks do that run meanwhile.
// RUN: %weftcc %s -lm -o %t
// RUN: %in_layouts "1x1" %t

#include "scenarios.h"

#include <errno.h>
#include <fenv.h>
#include <locale.h>

static void exchange(int me, int error, int rounding, int flag) {
  const locale_t locale = newlocale(LC_ALL_MASK, me == 0 ? "C" : "C.UTF-8", 0);
  const locale_t before = uselocale(locale);
  fesetround(rounding);
  feclearexcept(FE_ALL_EXCEPT);
  feraiseexcept(flag);
  for (int round = 0; round < 3; ++round) {
    errno = error;
    MPI_Sendrecv(NULL, 0, MPI_INT, 0, (me + 1) % 3, NULL, 0, MPI_INT, 0, me,
                 MPI_COMM_SELF, NO_STATUS);
    EXPECT(errno == error);
    EXPECT(uselocale(0) == locale);
    EXPECT(fegetround() == rounding);
    EXPECT(fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT) == flag);
  }
  fesetround(FE_TONEAREST);
  uselocale(before);
  freelocale(locale);
}

static void three_in_turn(Place me) {
#pragma omp task
  exchange(1, EDOM, FE_UPWARD, FE_OVERFLOW);
#pragma omp task
  exchange(2, ERANGE, FE_DOWNWARD, FE_DIVBYZERO);
  exchange(0, EILSEQ, FE_TOWARDZERO, FE_INVALID);
}

SCENARIOS_APART({"three_in_turn", three_in_turn, 1})
