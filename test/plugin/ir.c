// The clause costs one call, right before the fork, and needs no header.
// RUN: %plugincc -O2 -fmacro-prefix-map=%S=src -S -emit-llvm %s -o - | FileCheck %s

// Code without the clause is the same with and without the plugin.
// RUN: %plugincc -DCLAUSE= -g -S -emit-llvm %s -o %t.with
// RUN: %mpicc -fopenmp -DCLAUSE= -g -S -emit-llvm %s -o %t.without
// RUN: diff %t.with %t.without

#ifndef CLAUSE
#define CLAUSE mpi
#endif

void work(void);

void run(void) {
  // CHECK: [[WHERE:@[.a-z0-9]+]] = {{.*}} c"src/ir.c:[[@LINE+1]]\00"
#pragma omp parallel CLAUSE
  work();
}

// CHECK-LABEL: define {{.*}} @run(
// CHECK-NOT:   br
// CHECK:       call void @ompx_mpi_push_clause(i32 {{.*}}1140850688, i32 {{.*}}0, ptr {{.*}}[[WHERE]])
// CHECK-NEXT:  call {{.*}} @__kmpc_fork_call(
// CHECK-NEXT:  ret void
