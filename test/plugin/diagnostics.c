// RUN: %plugincc -fsyntax-only -Xclang -verify -ferror-limit=0 %s
// RUN: not %plugincc -fsyntax-only -ferror-limit=0 %s 2>&1 | FileCheck %s

#include <mpi.h>

// clang-format off
void syntax(MPI_Comm comm) {
  // expected-error@+2 {{a directive cannot contain more than one 'mpi' clause}}
  // CHECK: :[[@LINE+1]]:26: error:
#pragma omp parallel mpi mpi(comm)
  ;
  // expected-error@+1 {{more than one 'mpi' clause}}
#pragma omp mpi mpi
  ;
  // expected-error@+2 {{expected a communicator in the 'mpi' clause}}
  // CHECK: :[[@LINE+1]]:34: error:
#pragma omp parallel mpi(uniform:)
  ;
  // expected-error@+1 {{expected a communicator}}
#pragma omp parallel mpi()
  ;
  // expected-error@+1 {{expected a communicator}}
#pragma omp parallel mpi(::comm)
  ;
  // expected-error@+2 {{unknown modifier 'even' in the 'mpi' clause; expected 'uniform'}}
  // CHECK: :[[@LINE+1]]:26: error:
#pragma omp parallel mpi(even: comm)
  ;
  // expected-error@+2 {{unmatched '(' in the 'mpi' clause}}
  // CHECK: :[[@LINE+1]]:25: error:
#pragma omp parallel mpi(comm
  ;
  // expected-error@+1 {{unmatched '['}}
#pragma omp parallel mpi(comm[)
  ;
  // expected-error@+2 {{use of undeclared identifier 'nowhere'}}
  // CHECK: :[[@LINE+1]]:26: error:
#pragma omp parallel mpi(nowhere)
  ;
  // expected-warning@+1 {{extra tokens at the end of '#pragma omp parallel' are ignored}}
#pragma omp parallel mpi misspelt(4)
  ;
}

void directives(void) {
  // expected-error@+2 {{the 'mpi' clause needs a directive that starts with 'parallel'; 'for' forks no team}}
  // CHECK: :[[@LINE+1]]:17: error:
#pragma omp for mpi
  for (int i = 0; i < 4; i++) {}
  // expected-error@+1 {{'task' forks no team}}
#pragma omp task mpi(MPI_COMM_WORLD)
  ;
  // expected-error@+1 {{starts with 'parallel', not with 'target'}}
#pragma omp target parallel mpi
  ;
  // expected-error@+2 {{the 'mpi' clause is not supported in a metadirective}}
  // expected-warning@+1 {{extra tokens}}
#pragma omp metadirective default(parallel mpi)
  ;
  // expected-error@+1 {{cannot compile 'parallel masked taskloop' with a filter}}
#pragma omp parallel masked taskloop mpi filter(1)
  for (int i = 0; i < 4; i++) {}
#pragma omp critical(mpi)
  ;
}

void leave_the_region(MPI_Comm comm) {
  for (;;)
#pragma omp parallel mpi(comm)
    break; // expected-error {{'break' statement not in loop or switch}}
}

typedef MPI_Datatype cell_type;
typedef MPI_Comm grid;
struct solver { MPI_Comm comm; };
enum { three = 3 };

void types(struct solver solver, MPI_Comm *pointer, MPI_Group group, cell_type cell, long wide) {
  // expected-error@+2 {{initializing 'MPI_Comm' (aka 'int') with an expression of incompatible type 'struct solver'}}
  // CHECK: :[[@LINE+1]]:26: error:
#pragma omp parallel mpi(solver)
  ;
  // expected-error@+2 {{incompatible pointer to integer conversion}}
  // expected-error@+1 {{needs a communicator (MPI_Comm), not a value of type 'MPI_Comm *'}}
#pragma omp parallel mpi(pointer)
  ;
  // expected-error@+2 {{the 'mpi' clause needs a communicator (MPI_Comm), not a value of type 'MPI_Group' (aka 'int')}}
  // CHECK: :[[@LINE+1]]:35: error: the 'mpi' clause needs
#pragma omp parallel mpi(uniform: group)
  ;
  // expected-error@+1 {{not a value of type 'cell_type'}}
#pragma omp parallel mpi(cell)
  ;
  // expected-error@+1 {{not a value of type 'MPI_Datatype'}}
#pragma omp parallel mpi(MPI_INT)
  ;
  // expected-error@+1 {{not a value of type 'double'}}
#pragma omp parallel mpi(2.0)
  ;
  // expected-error@+1 {{not a value of type 'long'}}
#pragma omp parallel mpi(wide)
  ;
  // expected-error@+1 {{not this constant of type 'int'}}
#pragma omp parallel mpi(4)
  ;
  // expected-error@+1 {{not this constant}}
#pragma omp parallel mpi(three)
  ;
  // expected-warning@+2 {{left operand of comma operator has no effect}}
  // expected-error@+1 {{the 'mpi' clause takes one communicator}}
#pragma omp parallel mpi(solver.comm, solver.comm)
  ;
}

void communicators(struct solver solver, const volatile grid *grids, MPI_Fint fortran, int plain) {
#pragma omp parallel mpi(solver.comm)
#pragma omp parallel mpi(grids[1])
#pragma omp parallel mpi(MPI_Comm_f2c(fortran))
#pragma omp parallel mpi(plain)
#pragma omp parallel mpi((plain++, solver.comm))
#pragma omp parallel mpi(MPI_COMM_NULL)
  ;
}
