// A window has a name, hints, a group, attributes and a handler of its own.
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x4 2x2" %t

#include "Inputs/windows.h"

static int has_hint(MPI_Win win, const char *key, const char *expected) {
  MPI_Info info;
  char value[MPI_MAX_INFO_VAL];
  int length = sizeof value, found;
  MPI_Win_get_info(win, &info);
  MPI_Info_get_string(info, key, &length, value, &found);
  MPI_Info_free(&info);
  return found && strcmp(value, expected) == 0;
}

static void name_hints_and_group(Window *w) {
  char name[MPI_MAX_OBJECT_NAME], mine[] = {'w', (char)('0' + w->rank), 0};
  int length, relation;
  MPI_Win_get_name(w->win, name, &length);
  EXPECT(length == 0);
  MPI_Win_set_name(w->win, mine);
  MPI_Win_get_name(w->win, name, &length);
  EXPECT(length == 2 && strcmp(name, mine) == 0);

  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "accumulate_ordering", "rar,waw");
  MPI_Info_set(info, "no_locks", "maybe");
  MPI_Info_set(info, "unknown", "true");
  MPI_Win_set_info(w->win, info);
  MPI_Info_free(&info);
  EXPECT(has_hint(w->win, "accumulate_ordering", "rar,waw"));
  EXPECT(has_hint(w->win, "no_locks", "false"));
  EXPECT(!has_hint(w->win, "unknown", "true"));

  MPI_Group of_window, of_comm;
  MPI_Win_get_group(w->win, &of_window);
  MPI_Comm_group(w->comm, &of_comm);
  MPI_Group_compare(of_window, of_comm, &relation);
  EXPECT(relation == MPI_IDENT);
  MPI_Group_free(&of_window);
  MPI_Group_free(&of_comm);
}

static void *attribute(MPI_Win win, int key) {
  void *value = NULL;
  int found;
  MPI_Win_get_attr(win, key, &value, &found);
  EXPECT(found);
  return value;
}

static void predefined_attributes(Window *w) {
  const int flavors[] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE,
                         MPI_WIN_FLAVOR_SHARED, MPI_WIN_FLAVOR_DYNAMIC};
  const int dynamic = w->flavor == DYNAMIC;
  EXPECT(attribute(w->win, MPI_WIN_BASE) == (dynamic ? MPI_BOTTOM : w->base));
  EXPECT(*(MPI_Aint *)attribute(w->win, MPI_WIN_SIZE) == (dynamic ? 0 : 24));
  EXPECT(*(int *)attribute(w->win, MPI_WIN_DISP_UNIT) == 1);
  EXPECT(*(int *)attribute(w->win, MPI_WIN_CREATE_FLAVOR) ==
         flavors[w->flavor]);
  EXPECT(*(int *)attribute(w->win, MPI_WIN_MODEL) == MPI_WIN_UNIFIED);
}

static int count_deletion(MPI_Win win, int key, void *count, void *state) {
  (void)win, (void)key, (void)state;
  ++*(int *)count;
  return MPI_SUCCESS;
}

static void record_class(MPI_Win *win, int *code, ...) {
  MPI_Error_class(*code, attribute(*win, MPI_WIN_BASE));
}

static void callbacks(MPI_Comm comm) {
  int error_class = 0, deletions = 0, key;
  MPI_Win win;
  MPI_Win_create(&error_class, sizeof error_class, 1, MPI_INFO_NULL, comm,
                 &win);
  MPI_Errhandler handler;
  MPI_Win_get_errhandler(win, &handler);
  EXPECT(handler == MPI_ERRORS_ARE_FATAL);
  MPI_Win_create_errhandler(record_class, &handler);
  MPI_Win_set_errhandler(win, handler);
  MPI_Errhandler_free(&handler);
  EXPECT(MPI_Win_complete(win) != MPI_SUCCESS);
  EXPECT(error_class == MPI_ERR_RMA_SYNC);
  MPI_Win_call_errhandler(win, MPI_ERR_OTHER);
  EXPECT(error_class == MPI_ERR_OTHER);

  MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &key, NULL);
  MPI_Win_set_attr(win, key, &deletions);
  EXPECT(attribute(win, key) == &deletions);
  MPI_Win_delete_attr(win, key);
  MPI_Win_set_attr(win, key, &deletions);
  MPI_Win_free_keyval(&key);
  EXPECT(deletions == 1);
  MPI_Win_free(&win);
  EXPECT(deletions == 2);
}

static void test(Window *w) {
  name_hints_and_group(w);
  predefined_attributes(w);
  callbacks(w->comm);
}

int main(void) { return run_on_each_flavor(test, 24); }
