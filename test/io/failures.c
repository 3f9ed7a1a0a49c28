// A failure of the file system or a mistake has the right class, and reaches
// every rank of a collective call.
// RUN: %weftcc -O1 %s -o %t && rm -rf %t.d && mkdir %t.d && cd %t.d
// RUN: %in_layouts "1x3 2x2" %t
#include "Inputs/files.h"

#include <signal.h>
#include <sys/resource.h>

static int try_open(const char *name, int mode) {
  MPI_File file;
  const int code = MPI_File_open(WORLD, name, mode, MPI_INFO_NULL, &file);
  EXPECT(file == MPI_FILE_NULL);
  return code;
}

static void expect_text(int code, const char *part) {
  char text[MPI_MAX_ERROR_STRING];
  int length;
  MPI_Error_string(code, text, &length);
  EXPECT(strstr(text, part) != NULL);
}

static void opening(Place me) {
  const int create = MPI_MODE_CREATE | MPI_MODE_RDWR;
  FAILS(try_open("missing/file", create), MPI_ERR_NO_SUCH_FILE);
  expect_text(try_open("missing/file", create), "'missing/file': No such file");
  FAILS(try_open(".", MPI_MODE_RDONLY), MPI_ERR_BAD_FILE);
  FAILS(try_open("/dev/null", create | MPI_MODE_EXCL), MPI_ERR_FILE_EXISTS);
  FAILS(try_open("file", MPI_MODE_CREATE | MPI_MODE_RDONLY), MPI_ERR_AMODE);
  FAILS(try_open("file", me.rank ? create : MPI_MODE_RDWR), MPI_ERR_NOT_SAME);
  FAILS(try_open(me.rank == 1 ? "/dev/zero" : "/dev/null", MPI_MODE_RDONLY),
        MPI_ERR_NOT_SAME);
}

static void full_disk(Place me) {
  enum { COUNT = 20000 };
  MPI_File file;
  MPI_Request request;
  int *values = make_ints(COUNT, 0);
  OK(MPI_File_open(WORLD, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file));
  FAILS(MPI_File_write(file, values, 1, MPI_INT, NO_STATUS), MPI_ERR_NO_SPACE);
  OK(MPI_File_iwrite(file, values, COUNT, MPI_INT, &request));
  FAILS(MPI_Wait(&request, NO_STATUS), MPI_ERR_NO_SPACE);
  FAILS(MPI_File_write_all(file, values, me.rank == 1, MPI_INT, NO_STATUS),
        MPI_ERR_NO_SPACE);
  view_stripes(file, me.rank, 1, me.size);
  FAILS(MPI_File_write_all(file, values, COUNT, MPI_INT, NO_STATUS),
        MPI_ERR_NO_SPACE);
  OK(MPI_File_close(&file));
  free(values);
}

static void short_write(Place me) {
  MPI_File file = scratch_file(MPI_INFO_NULL);
  struct rlimit before;
  getrlimit(RLIMIT_FSIZE, &before);
  signal(SIGXFSZ, SIG_IGN);
  MPI_Barrier(WORLD);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 30, before.rlim_max});
  const int code = MPI_File_write_at_all(file, (1 << 30) - 2, "four",
                                         me.rank ? 0 : 4, MPI_CHAR, NO_STATUS);
  FAILS(code, MPI_ERR_IO);
  expect_text(code, "File too large");
  MPI_Barrier(WORLD);
  setrlimit(RLIMIT_FSIZE, &before);
  OK(MPI_File_close(&file));
}

static int try_view(MPI_File file, MPI_Aint first, MPI_Aint second) {
  MPI_Datatype type;
  MPI_Type_create_hindexed_block(2, 1, (MPI_Aint[]){first, second}, MPI_INT,
                                 &type);
  MPI_Type_commit(&type);
  const int code =
      MPI_File_set_view(file, 0, MPI_INT, type, "native", MPI_INFO_NULL);
  MPI_Type_free(&type);
  return code;
}

static void mistakes(Place me) {
  MPI_File file = scratch_file(MPI_INFO_NULL), reader;
  int values[2] = {0};
  FAILS(MPI_File_write_at(file, -1, values, 1, MPI_INT, NO_STATUS),
        MPI_ERR_ARG);
  FAILS(MPI_File_write_at(file, INT64_MAX, values, 1, MPI_INT, NO_STATUS),
        MPI_ERR_ARG);
  FAILS(MPI_File_write_all(file, values, me.rank == 1 ? -1 : 1, MPI_INT,
                           NO_STATUS),
        MPI_ERR_COUNT);
  FAILS(MPI_File_set_size(file, me.rank), MPI_ERR_NOT_SAME);
  FAILS(MPI_File_seek(file, -1, MPI_SEEK_SET), MPI_ERR_ARG);
  FAILS(MPI_File_read_all_end(file, values, NO_STATUS), MPI_ERR_IO);
  FAILS(try_view(file, -4, 4), MPI_ERR_IO);
  FAILS(try_view(file, 8, 0), MPI_ERR_IO);
  FAILS(try_view(file, 0, 2), MPI_ERR_IO);
  OK(try_view(file, 0, 8));
  FAILS(MPI_File_write(file, values, 3, MPI_CHAR, NO_STATUS), MPI_ERR_IO);
  OK(MPI_File_write_all(file, (int[]){7, 8}, 2, MPI_INT, NO_STATUS));

  OK(MPI_File_open(WORLD, "scratch", MPI_MODE_RDONLY, MPI_INFO_NULL, &reader));
  FAILS(MPI_File_write(reader, values, 1, MPI_INT, NO_STATUS),
        MPI_ERR_READ_ONLY);
  OK(try_view(reader, 8, 8));
  OK(MPI_File_read_all(reader, values, 2, MPI_INT, NO_STATUS));
  EXPECT(values[0] == 8 && values[1] == 8);
  MPI_File stale = reader;
  OK(MPI_File_close(&reader));
  FAILS(MPI_File_sync(stale), MPI_ERR_FILE);
  FAILS(MPI_File_sync(reader), MPI_ERR_FILE);
  OK(MPI_File_close(&file));
}

static _Thread_local int handled_class;
static _Thread_local MPI_File handled_file;

static void note_error(MPI_File *file, int *code, ...) {
  handled_file = *file;
  handled_class = class_of(*code);
}

// Each rank has its own default handler, which new files start with.
static void handlers(Place me) {
  MPI_Errhandler handler;
  MPI_File_create_errhandler(note_error, &handler);
  if (me.rank == 1)
    OK(MPI_File_set_errhandler(MPI_FILE_NULL, handler));
  FAILS(try_open("missing", MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE);
  EXPECT_EQUAL(handled_class, me.rank == 1 ? MPI_ERR_NO_SUCH_FILE : 0);
  MPI_File file = scratch_file(MPI_INFO_NULL);
  if (me.rank != 1)
    OK(MPI_File_set_errhandler(file, handler));
  MPI_Errhandler_free(&handler);
  FAILS(MPI_File_seek(file, 0, -1), MPI_ERR_ARG);
  EXPECT(handled_file == file && handled_class == MPI_ERR_ARG);
  OK(MPI_File_close(&file));
}

SCENARIOS(opening, full_disk, short_write, mistakes, handlers)
