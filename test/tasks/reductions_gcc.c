// Neither does it in code from GCC, which finds its copies by thread number.
// REQUIRES: gcc
// RUN: gcc -O1 -fopenmp -DLIBRARY -I%{source}/test/support -I%{mpich_include} \
// RUN:   -idirafter %{build}/include -c %s -o %t.o
// RUN: %weftcc %s %t.o -o %t
// RUN: %in_layouts "1x2 2x2" %t

void run_library(void);

#ifdef LIBRARY
#include "Inputs/reductions.h"

void run_library(void) { check_reductions(); }
#else
#include "scenarios.h"

static void reductions(Place me) { run_library(); }

SCENARIOS_APART({"alone", reductions, 1}, {"in_team", reductions, 2})
#endif
