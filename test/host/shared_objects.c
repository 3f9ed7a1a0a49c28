// Ranks of one process use its tables and objects at once, and a handle that is
// freed and handed out again does not change a pending operation.
//
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x2 1x5" %t

#include "scenarios.h"

enum { ROUNDS = 300 };

static MPI_Info shared_info;
static MPI_Datatype shared_type;

static void error_codes(Place me) {
  int error_class, codes[ROUNDS], length;
  char wanted[40], text[MPI_MAX_ERROR_STRING];
  MPI_Add_error_class(&error_class);
  for (int i = 0; i < ROUNDS; ++i) {
    if (i % 10 == 0)
      MPI_Barrier(WORLD);
    MPI_Add_error_code(error_class, &codes[i]);
    snprintf(wanted, sizeof wanted, "%d of %d", i, me.rank);
    MPI_Add_error_string(codes[i], wanted);
  }
  for (int i = 0; i < ROUNDS; ++i) {
    MPI_Error_string(codes[i], text, &length);
    snprintf(wanted, sizeof wanted, "%d of %d", i, me.rank);
    EXPECT(strcmp(text, wanted) == 0 && class_of(codes[i]) == error_class);
  }
}

static void one_info_object(Place me) {
  for (int i = 0; i < ROUNDS; ++i) {
    char key[40];
    if (i % 10 == 0)
      MPI_Barrier(WORLD);
    snprintf(key, sizeof key, "%d.%d", me.rank, i);
    MPI_Info_set(shared_info, key, "value");
    if (i % 2)
      MPI_Info_delete(shared_info, key);
  }
  int keys = 0;
  MPI_Barrier(WORLD);
  MPI_Info_get_nkeys(shared_info, &keys);
  EXPECT_EQUAL(keys, me.size * ROUNDS / 2);
}

// It waits for the other ranks, which no lock may keep out.
static int meet(MPI_Datatype type, int keyval, void *value, void *deletions) {
  (void)type, (void)keyval, (void)value;
  ++*(int *)deletions;
  return MPI_Barrier(WORLD);
}

static void attributes_of_one_type(Place me) {
  int keyval, deletions = 0;
  MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, meet, &keyval, &deletions);
  for (int i = 0; i < ROUNDS; ++i) {
    const MPI_Datatype type = i % 2 ? MPI_INT : shared_type;
    Place *value = NULL;
    int found = 0;
    MPI_Type_set_attr(type, keyval, &me);
    MPI_Type_get_attr(type, keyval, (void *)&value, &found);
    EXPECT(found && value == &me);
    MPI_Type_delete_attr(type, keyval);
    MPI_Type_get_attr(type, keyval, (void *)&value, &found);
    EXPECT(!found);
  }
  EXPECT_EQUAL(deletions, ROUNDS);
  MPI_Type_free_keyval(&keyval);
}

static void tool_interface(Place me) {
  (void)me;
  for (int i = 0; i < ROUNDS; ++i) {
    int level, variables = 0;
    EXPECT_EQUAL(MPI_T_init_thread(MPI_THREAD_SINGLE, &level), MPI_SUCCESS);
    EXPECT_EQUAL(MPI_T_cvar_get_num(&variables), MPI_SUCCESS);
    EXPECT(variables > 0);
    EXPECT_EQUAL(MPI_T_finalize(), MPI_SUCCESS);
  }
}

static MPI_Info with_no_any_tag(const char *value) {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "mpi_assert_no_any_tag", value);
  return info;
}

static void info_freed_early(Place me) {
  (void)me;
  MPI_Comm copy;
  MPI_Request request;
  MPI_Info info = with_no_any_tag("true");
  MPI_Comm_idup_with_info(WORLD, info, &copy, &request);
  MPI_Info_free(&info);
  MPI_Info successor = with_no_any_tag("false");
  MPI_Wait(&request, NO_STATUS);
  char value[8];
  int length = sizeof value, found = 0;
  MPI_Comm_get_info(copy, &info);
  MPI_Info_get_string(info, "mpi_assert_no_any_tag", &length, value, &found);
  EXPECT(found && strcmp(value, "true") == 0);
  MPI_Info_free(&info);
  MPI_Info_free(&successor);
  MPI_Comm_free(&copy);
}

static MPI_Group only(int rank) {
  MPI_Group all, one;
  MPI_Comm_group(WORLD, &all);
  MPI_Group_incl(all, 1, &rank, &one);
  MPI_Group_free(&all);
  return one;
}

static void group_freed_early(Place me) {
  int cell = -1;
  MPI_Win window;
  MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, WORLD, &window);
  MPI_Group origin = only(me.previous), target = only(me.next);
  MPI_Win_post(origin, 0, window);
  MPI_Win_start(target, 0, window);
  MPI_Group_free(&origin);
  MPI_Group_free(&target);
  for (int i = 0; i < ROUNDS; ++i) { // until their handles come round again
    MPI_Group other = only(me.rank);
    MPI_Group_free(&other);
  }
  MPI_Put(&me.rank, 1, MPI_INT, me.next, 0, 1, MPI_INT, window);
  MPI_Win_complete(window);
  MPI_Win_wait(window);
  EXPECT_EQUAL(cell, me.previous);
  MPI_Win_free(&window);
}

int main(void) {
  MPI_Init(NULL, NULL);
  MPI_Info_create(&shared_info);
  MPI_Type_contiguous(2, MPI_INT, &shared_type);
  Scenario *const scenarios[] = {
      error_codes,    one_info_object,  attributes_of_one_type,
      tool_interface, info_freed_early, group_freed_early};
  return run_scenarios(scenarios, sizeof scenarios / sizeof *scenarios);
}
