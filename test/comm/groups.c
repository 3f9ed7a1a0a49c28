// Every operation on groups.
//
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x6" %t
// RUN: %weftrun -n 1 -t 1 %t : -n 1 -t 3 %t : -n 1 -t 2 %t | FileCheck %s
// RUN: %mpicc %s -o %t.processes && %mpiexec -n 6 %t.processes | FileCheck %s
// CHECK: done on 6 ranks

#include "Inputs/members.h"

static void expect_group_at(int line, MPI_Group group, int count,
                            const int *members) {
  const int ranks[] = {0, 1, 2, 3, 4, 5};
  int size = -1, found[6], own = -1, expected_own = MPI_UNDEFINED;
  MPI_Group world;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_size(group, &size);
  expect_equal_at(line, "the size", size, count);
  MPI_Group_translate_ranks(group, count, ranks, world, found);
  for (int each = 0; each < count; ++each) {
    expect_equal_at(line, "a member", found[each], members[each]);
    if (members[each] == rank_in(MPI_COMM_WORLD))
      expected_own = each;
  }
  MPI_Group_rank(group, &own);
  expect_equal_at(line, "the caller's rank", own, expected_own);
  MPI_Group_free(&world);
}

#define EXPECT_GROUP(group, ...)                                               \
  expect_group_at(__LINE__, group, COUNT(__VA_ARGS__), (int[]){__VA_ARGS__})

static int relation(MPI_Group first, MPI_Group second) {
  int result = -1;
  MPI_Group_compare(first, second, &result);
  return result;
}

static void bad_arguments(MPI_Group world) {
  MPI_Group made;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  EXPECT_ERROR(MPI_Group_incl(world, 1, (int[]){6}, &made), MPI_ERR_RANK);
#ifdef _OPENMP /* MPICH lets this pass */
  EXPECT_ERROR(MPI_Group_excl(world, 2, (int[]){1, 1}, &made), MPI_ERR_RANK);
#endif
  EXPECT_ERROR(MPI_Group_incl(world, -1, (int[]){0}, &made), MPI_ERR_ARG);
  EXPECT_ERROR(MPI_Group_range_incl(world, 1, (int[][3]){{0, 3, 0}}, &made),
               MPI_ERR_ARG);
  EXPECT_ERROR(MPI_Group_range_incl(world, 1, (int[][3]){{3, 0, 1}}, &made),
               MPI_ERR_ARG);
  EXPECT_ERROR(MPI_Group_range_incl(world, 1, (int[][3]){{0, 6, 2}}, &made),
               MPI_ERR_ARG);
  EXPECT_ERROR(MPI_Group_union(world, MPI_GROUP_NULL, &made), MPI_ERR_GROUP);
}

static void test(Place me) {
  MPI_Group world, some, rest, made;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 3, (int[]){4, 1, 3}, &some);
  EXPECT_GROUP(some, 4, 1, 3);
  MPI_Group_excl(world, 2, (int[]){5, 1}, &rest);
  EXPECT_GROUP(rest, 0, 2, 3, 4);
  MPI_Group_union(some, rest, &made);
  EXPECT_GROUP(made, 4, 1, 3, 0, 2);
  MPI_Group_intersection(some, rest, &made);
  EXPECT_GROUP(made, 4, 3);
  MPI_Group_difference(rest, some, &made);
  EXPECT_GROUP(made, 0, 2);
  MPI_Group_range_incl(world, 2, (int[][3]){{5, 0, -2}, {0, 3, 2}}, &made);
  EXPECT_GROUP(made, 5, 3, 1, 0, 2);
  MPI_Group_range_excl(world, 1, (int[][3]){{1, 4, 3}}, &made);
  EXPECT_GROUP(made, 0, 2, 3, 5);
  MPI_Comm_group(MPI_COMM_SELF, &made);
  EXPECT_GROUP(made, me.rank);

  MPI_Group_difference(some, world, &made);
  EXPECT_EQUAL(made, MPI_GROUP_EMPTY);
  MPI_Group_union(MPI_GROUP_EMPTY, some, &made);
  EXPECT_EQUAL(relation(made, some), MPI_IDENT);
  MPI_Group_intersection(world, some, &made);
  EXPECT_EQUAL(relation(made, some), MPI_SIMILAR);
  EXPECT_EQUAL(relation(rest, some), MPI_UNEQUAL);

  int found[2];
  MPI_Group_translate_ranks(world, 2, (int[]){MPI_PROC_NULL, 0}, some, found);
  EXPECT_EQUAL(found[0], MPI_PROC_NULL);
  EXPECT_EQUAL(found[1], MPI_UNDEFINED);
  EXPECT_EQUAL(MPI_Group_fromint(MPI_Group_toint(some)), some);
  MPI_Group_free(&some);
  EXPECT_EQUAL(some, MPI_GROUP_NULL);
  bad_arguments(world);
}

SCENARIOS(test)
