// RUN: %weftcc -O1 %s -o %t
// RUN: %in_layouts "1x2 2x2" %t

#include "scenarios.h"

static MPI_Datatype every_nth(int count, int stride) {
  MPI_Datatype type;
  MPI_Type_vector(count, 1, stride, MPI_INT, &type);
  MPI_Type_commit(&type);
  return type;
}

// The handles are reused by other types before the messages arrive.
static void freed_while_pending(Place me) {
  for (int count = 3; count < 100000; count *= 9) {
    int *out = make_ints(2 * count, me.rank), *in = calloc(3 * count, 4);
    MPI_Datatype from = every_nth(count, 2), to = every_nth(count, 3);
    MPI_Request requests[2];
    MPI_Irecv(in, 1, to, me.previous, 0, WORLD, &requests[0]);
    MPI_Send_init(out, 1, from, me.next, 0, WORLD, &requests[1]);
    MPI_Type_free(&from), MPI_Type_free(&to);
    from = every_nth(5, 7), to = every_nth(7, 5);
    MPI_Barrier(WORLD);
    MPI_Start(&requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < count; ++i)
      EXPECT(in[3 * i] == me.previous * 1000003 + 2 * i && in[3 * i + 1] == 0);
    MPI_Request_free(&requests[1]);
    MPI_Type_free(&from), MPI_Type_free(&to);
    free(out), free(in);
  }
}

static void message_ends_inside_an_item(Place me) {
  int out[5] = {1, 2, 3, 4, 5}, in[10] = {0}, elements;
  const int expected[10] = {1, 0, 2, 0, 3, 4, 0, 5, 0, 0};
  MPI_Datatype type = every_nth(3, 2);
  MPI_Status status;
  MPI_Sendrecv(out, 5, MPI_INT, me.next, 0, in, 2, type, me.previous, 0, WORLD,
               &status);
  MPI_Get_elements(&status, type, &elements);
  EXPECT(elements == 5 && count_in(&status, type) == MPI_UNDEFINED);
  EXPECT(memcmp(in, expected, sizeof in) == 0);
  MPI_Type_free(&type);
}

// Without gaps, yet not in the order of memory.
static void swapped_fields(Place me) {
  int out[2] = {1, 2}, in[2];
  MPI_Datatype type;
  MPI_Type_create_indexed_block(2, 1, (int[]){1, 0}, MPI_INT, &type);
  MPI_Type_commit(&type);
  MPI_Sendrecv(out, 1, type, me.next, 0, in, 2, MPI_INT, me.previous, 0, WORLD,
               NO_STATUS);
  EXPECT(in[0] == 2 && in[1] == 1);
  MPI_Type_free(&type);
}

static void absolute_addresses_and_packing(Place me) {
  static _Thread_local double real;
  int whole = me.rank, size, position = 0;
  char packed[64];
  MPI_Aint addresses[2];
  MPI_Datatype type;
  real = me.rank + 0.5;
  MPI_Get_address(&whole, &addresses[0]);
  MPI_Get_address(&real, &addresses[1]);
  MPI_Type_create_struct(2, (int[]){1, 1}, addresses,
                         (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &type);
  MPI_Type_commit(&type);
  MPI_Pack_size(1, type, WORLD, &size);
  MPI_Pack(MPI_BOTTOM, 1, type, packed, sizeof packed, &position, WORLD);
  EXPECT(position == 12 && size >= position);
  MPI_Sendrecv(packed, position, MPI_PACKED, me.next, 0, MPI_BOTTOM, 1, type,
               me.previous, 0, WORLD, NO_STATUS);
  EXPECT(whole == me.previous && real == me.previous + 0.5);
  MPI_Sendrecv(MPI_BOTTOM, 1, type, me.previous, 1, packed, sizeof packed,
               MPI_PACKED, me.next, 1, WORLD, NO_STATUS);
  position = 0;
  MPI_Unpack(packed, sizeof packed, &position, &whole, 1, MPI_INT, WORLD);
  EXPECT(whole == me.rank);
  MPI_Type_free(&type);
}

SCENARIOS(freed_while_pending, message_ends_inside_an_item, swapped_fields,
          absolute_addresses_and_packing)
