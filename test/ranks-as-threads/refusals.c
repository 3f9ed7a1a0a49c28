// Programs whose ranks could not be kept apart are refused, and their harmless
// twins are not.
// RUN: %mpicc -shared -fPIC %s -o %t.so
// DEFINE: %{link} = %weftcc --ranks-as-threads %t.o %t.so -o %t
// DEFINE: %{compile} = clang -c -fPIE %s -o %t.o

// RUN: %{compile} -DVARIABLE=setting && %{link} && %weftrun -n 1 -t 2 %t | FileCheck %s
// RUN: %{compile} -DVARIABLE=0 -fdirect-access-external-data && %{link}
// RUN: %weftrun -n 1 -t 2 %t | FileCheck %s
// CHECK-COUNT-2: ran

// RUN: %{compile} -DVARIABLE=setting -fdirect-access-external-data && %{link}
// RUN: not %weftrun -n 1 -t 2 %t 2>&1 | FileCheck %s --check-prefix=MOVED
// MOVED: an object that was not compiled with -fPIC uses setting from a shared library

// RUN: %mpicc -shared -fPIC -DVARIABLE=0 %s -o %t.main.so
// RUN: %weftcc --ranks-as-threads %t.main.so -o %t
// RUN: not %weftrun -n 1 -t 2 %t 2>&1 | FileCheck %s --check-prefix=MAIN
// MAIN: main is in a shared library

// RUN: %{compile} -DVARIABLE=0 && %{link}
// RUN: env OMP_THREAD_LIMIT=2 not %weftrun -n 1 -t 3 %t 2>&1 | FileCheck %s --check-prefix=LIMIT
// LIMIT: OpenMP gave 2 of the 3 threads; check OMP_THREAD_LIMIT

#include <stdio.h>

#ifdef VARIABLE
extern int setting;

int main(void) {
  fputs("ran\n", stdout);
  return VARIABLE;
}
#else
int setting;
#endif
