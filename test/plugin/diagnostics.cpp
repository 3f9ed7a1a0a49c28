// RUN: %plugincxx -fsyntax-only -Xclang -verify -Xclang -verify-ignore-unexpected=note %s

#include <mpi.h>

// clang-format off
template <class T> void dependent(T parent) {
  // expected-error@+2 {{needs a communicator (MPI_Comm), not a value of type 'float'}}
  // expected-error@+1 {{cannot initialize a variable of type 'MPI_Comm' (aka 'int') with an lvalue of type 'const char *'}}
#pragma omp parallel mpi(parent)
  ;
}

template <class T> struct NeverInstantiated {
  friend void run(NeverInstantiated, MPI_Win window) {
    // expected-error@+1 {{not a value of type 'MPI_Win'}}
#pragma omp parallel mpi(window)
    ;
  }
};

struct Empty {};
struct Type { operator MPI_Datatype() const; };

void use() {
  dependent(MPI_COMM_WORLD);
  dependent(1.0F);
  dependent("world");
  // expected-error@+1 {{no viable conversion from 'Empty' to 'MPI_Comm'}}
#pragma omp parallel mpi(Empty())
  ;
  // expected-error@+1 {{not a value of type 'MPI_Datatype'}}
#pragma omp parallel mpi(Type())
  ;
  [] {
    // expected-error@+1 {{not a value of type 'bool'}}
#pragma omp parallel mpi(true)
    ;
  }();
  // expected-error@+1 {{'single' forks no team}}
  [[omp::directive(single mpi)]] {}
  // expected-error@+1 {{more than one 'mpi' clause}}
  [[omp::directive(parallel mpi mpi)]] {}
}
