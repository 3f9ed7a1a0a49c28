// Ignoring the clause would turn a team of ranks into one rank, silently.
// RUN: %plugincc -fno-openmp -std=c23 -Wsource-uses-openmp -fsyntax-only -Xclang -verify=expected,off %s
// RUN: %plugincc -fno-openmp -fopenmp-simd -std=c23 -fsyntax-only -Xclang -verify %s

// clang-format off
void run(int mpi) {
  // off-warning@+1 {{unexpected '#pragma omp ...' in program}}
#pragma omp parallel private(mpi)
  ;
  // expected-error@+1 {{the 'mpi' clause needs -fopenmp}}
#pragma omp parallel mpi
  ;
  // expected-error@+1 {{the 'mpi' clause needs -fopenmp}}
  [[omp::directive(parallel mpi)]] {}
}
