// Random views, buffers, hints and forms of access give the file and the data
// that a plain loop gives. Bytes that nobody writes keep their values.
// RUN: %weftcc -O1 %s -o %t && rm -rf %t.d && mkdir %t.d && cd %t.d
// RUN: %in_layouts "1x1 1x3 2x2 3x1" %t
#include "Inputs/files.h"

enum { LENGTH = 6000, NOBODY = -1, OLD = -7, UNTOUCHED = -9 };
enum Form { ALONE, TOGETHER, SPLIT, BACKGROUND, FORMS };

static int below(unsigned *seed, int limit) { return rand_r(seed) % limit; }

// Every rank draws the same.
static void draw_owners(unsigned *seed, int ranks, int *owners) {
  const int longest = (int[]){1, 5, 100, 3000}[below(seed, 4)];
  const int has_holes = below(seed, 2), in_rank_order = below(seed, 4) == 0;
  for (int at = 0; at < LENGTH;) {
    int owner = in_rank_order ? at * ranks / LENGTH : below(seed, ranks);
    if (has_holes && below(seed, 3) == 0)
      owner = NOBODY;
    for (int left = 1 + below(seed, longest); left > 0 && at < LENGTH; --left)
      owners[at++] = owner;
  }
}

static MPI_Info draw_hints(unsigned *seed) {
  const char *choices[] = {"automatic", "automatic", "enable", "disable"};
  const char *keys[] = {"romio_cb_read", "romio_cb_write", "romio_ds_read",
                        "romio_ds_write"};
  MPI_Info info;
  MPI_Info_create(&info);
  for (int key = 0; key < 4; ++key)
    MPI_Info_set(info, keys[key], choices[below(seed, 4)]);
  const char *sizes[] = {"513", "4096", "1000000"};
  MPI_Info_set(info, "cb_buffer_size", sizes[below(seed, 3)]);
  MPI_Info_set(info, "ind_rd_buffer_size", sizes[below(seed, 3)]);
  MPI_Info_set(info, "ind_wr_buffer_size", sizes[below(seed, 3)]);
  MPI_Info_set(info, "striping_unit", below(seed, 3) == 0 ? "700" : "0");
  MPI_Info_set(info, "striping_factor", below(seed, 3) == 0 ? "3" : "0");
  MPI_Info_set(info, "cb_nodes", below(seed, 3) == 0 ? "1" : "100");
  return info;
}

static int move(MPI_File file, int writes, enum Form form, int *data, int count,
                MPI_Datatype type) {
  MPI_Status status;
  MPI_Request request;
  if (form == ALONE) {
    OK(writes ? MPI_File_write_at(file, 0, data, count, type, &status)
              : MPI_File_read_at(file, 0, data, count, type, &status));
  } else if (form == TOGETHER) {
    OK(writes ? MPI_File_write_at_all(file, 0, data, count, type, &status)
              : MPI_File_read_at_all(file, 0, data, count, type, &status));
  } else if (form == SPLIT) {
    OK(writes ? MPI_File_write_at_all_begin(file, 0, data, count, type)
              : MPI_File_read_at_all_begin(file, 0, data, count, type));
    OK(writes ? MPI_File_write_at_all_end(file, data, &status)
              : MPI_File_read_at_all_end(file, data, &status));
  } else {
    OK(writes ? MPI_File_iwrite_at_all(file, 0, data, count, type, &request)
              : MPI_File_iread_at_all(file, 0, data, count, type, &request));
    OK(MPI_Wait(&request, &status));
  }
  MPI_Barrier(WORLD);
  return count_in(&status, MPI_INT);
}

static void one_case(Place me, unsigned seed) {
  int owners[LENGTH], places[LENGTH], data[2 * LENGTH], count = 0;
  draw_owners(&seed, me.size, owners);
  const int step = 1 + below(&seed, 2);
  for (int at = 0; at < LENGTH; ++at)
    if (owners[at] == me.rank) {
      data[count * step] = at;
      places[count++] = at;
    }
  MPI_Info info = draw_hints(&seed);
  MPI_File file = scratch_file(info);
  OK(MPI_File_set_atomicity(file, below(&seed, 5) == 0));
  int old[LENGTH];
  for (int at = 0; at < LENGTH; ++at)
    old[at] = OLD;
  OK(MPI_File_write(file, old, me.rank == 0 ? LENGTH : 0, MPI_INT, NO_STATUS));

  MPI_Datatype filetype, item = stripes(1, step);
  MPI_Type_create_indexed_block(count, 1, places, MPI_INT, &filetype);
  MPI_Type_commit(&filetype);
  OK(MPI_File_set_view(file, 0, MPI_INT, filetype, "native", MPI_INFO_NULL));
  MPI_Type_free(&filetype);
  EXPECT_EQUAL(move(file, 1, below(&seed, FORMS), data, count, item), count);
  int *stored = contents(sizeof old);
  for (int at = 0; at < LENGTH; ++at)
    EXPECT_EQUAL(stored[at], owners[at] == NOBODY ? OLD : at);
  free(stored);

  const int end = below(&seed, 2) ? LENGTH : below(&seed, LENGTH);
  OK(MPI_File_set_size(file, end * (MPI_Offset)sizeof(int)));
  for (int at = 0; at < 2 * LENGTH; ++at)
    data[at] = UNTOUCHED;
  int found = 0;
  while (found < count && places[found] < end)
    ++found;
  EXPECT_EQUAL(move(file, 0, below(&seed, FORMS), data, count, item), found);
  for (int at = 0; at < 2 * LENGTH; ++at)
    EXPECT_EQUAL(data[at], at % step == 0 && at / step < found
                               ? places[at / step]
                               : UNTOUCHED);
  OK(MPI_File_close(&file));
  MPI_Type_free(&item);
  MPI_Info_free(&info);
}

static void random_cases(Place me) {
  for (unsigned seed = 1; seed <= 120; ++seed)
    one_case(me, seed);
}

SCENARIOS(random_cases)
