// Each way of copying moves exactly its bytes, at odd sizes and addresses.
// RUN: %weftcc -O2 %s -o %t
// RUN: for way in measured cached non-temporal direct; do \
// RUN:   env WEFT_COPY=$way %in_layouts "1x2 2x1" %t || exit; done
// RUN: env MPIR_CVAR_CH4_CMA_ENABLE=0 WEFT_COPY=direct %in_layouts 2x1 %t
// RUN: env WEFT_COPY=non-temporal %in_layouts 2x2 %t
// RUN: env WEFT_COPY=fast not %weftrun -n 1 -t 1 %t 2>&1 | FileCheck %s
// CHECK: WEFT_COPY=fast is not valid; allowed: measured, cached, non-temporal or direct

#include "scenarios.h"

// Enough rounds for each trial to hold a contest.
enum { margin = 128, longest = 300001, rounds = 20, untouched = 0xee };
enum { room_size = 3 * longest + 2 * margin };

// On either side of the limits in the table of protocols.
static const int sizes[] = {41,    769,   2047,  2049,   8191,   8193,   16385,
                            32769, 65535, 65537, 131071, 131073, longest};

typedef unsigned char Byte;

// Every third byte if it has gaps.
typedef struct {
  int size, shift, has_gaps;
} Layout;

static Byte byte_at(int index, int seed) {
  return (Byte)((index + (index >> 8) + 7 * seed) & 0x7f);
}

static Byte *start_of(Byte *room, Layout layout) {
  return room + margin / 2 + layout.shift;
}

static size_t span_of(Layout layout) {
  return (size_t)layout.size * (layout.has_gaps ? 3 : 1) + 2 * margin;
}

static Byte *fill(Byte *room, Layout layout, int seed) {
  memset(room, untouched, span_of(layout));
  Byte *data = start_of(room, layout);
  for (int i = 0; seed >= 0 && i < layout.size; ++i)
    data[layout.has_gaps ? 3 * i : i] = byte_at(i, seed);
  return data;
}

static void expect_only(const Byte *room, Layout layout, int seed) {
  Byte *expected = malloc(span_of(layout));
  fill(expected, layout, seed);
  EXPECT(memcmp(room, expected, span_of(layout)) == 0);
  free(expected);
}

typedef struct {
  Place me;
  Byte *out, *in;
  MPI_Datatype spaced;
  MPI_Win window; // on `in`
} Test;

typedef void Move(const Test *test, Layout from, Layout to, int round);

static MPI_Datatype type_of(const Test *test, Layout layout) {
  return layout.has_gaps ? test->spaced : MPI_BYTE;
}

static void at_each_size(Place me, Move *move, int gaps) {
  Test test = {.me = me, .out = malloc(room_size)};
  MPI_Type_create_resized(MPI_BYTE, 0, 3, &test.spaced);
  MPI_Type_commit(&test.spaced);
  MPI_Win_allocate(room_size, 1, MPI_INFO_NULL, WORLD, &test.in, &test.window);
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; ++i)
    for (int round = 0; round < rounds; ++round) {
      const Layout from = {sizes[i], round * 5 % 64, gaps & 1};
      const Layout to = {sizes[i], round * 27 % 64, gaps >> 1};
      fill(test.out, from, me.rank + round);
      fill(test.in, to, -1);
      move(&test, from, to, round);
      expect_only(test.in, to, me.previous + round);
    }
  MPI_Win_free(&test.window);
  MPI_Type_free(&test.spaced);
  free(test.out);
}

// In odd rounds the message is there before its receive.
static void by_message(const Test *test, Layout from, Layout to, int round) {
  MPI_Request requests[2];
  (round % 4 < 2 ? MPI_Isend : MPI_Issend)(start_of(test->out, from), from.size,
                                           type_of(test, from), test->me.next,
                                           0, WORLD, &requests[0]);
  if (round % 2 != 0)
    MPI_Probe(test->me.previous, 0, WORLD, NO_STATUS);
  MPI_Irecv(start_of(test->in, to), to.size, type_of(test, to),
            test->me.previous, 0, WORLD, &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void by_put(const Test *test, Layout from, Layout to, int round) {
  (void)round;
  MPI_Win_fence(0, test->window);
  MPI_Put(start_of(test->out, from), from.size, type_of(test, from),
          test->me.next, start_of(test->in, to) - test->in, to.size,
          type_of(test, to), test->window);
  MPI_Win_fence(0, test->window);
}

static void messages(Place me) {
  for (int gaps = 0; gaps < 3; ++gaps)
    at_each_size(me, by_message, gaps);
}

static void puts_into_windows(Place me) {
  for (int gaps = 0; gaps < 2; ++gaps)
    at_each_size(me, by_put, gaps);
}

// Each rank brings one bit of each byte.
static void reductions(Place me) {
  Byte *out = malloc(room_size), *in = malloc(room_size);
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; ++i)
    for (int round = 0; round < rounds; ++round) {
      const Layout from = {sizes[i], round * 5 % 64, 0};
      const Layout to = {sizes[i], round * 27 % 64, 0};
      const int root = round / 4 % me.size, to_all = round % 2;
      const int is_in_place = round % 4 >= 2 && (to_all || me.rank == root);
      Byte *result = fill(in, to, is_in_place ? round : -1);
      Byte *own = is_in_place ? result : fill(out, from, round);
      Byte mask = 0;
      for (int bit = me.rank; bit < 8; bit += me.size)
        mask |= 1 << bit;
      for (int at = 0; at < from.size; ++at)
        own[at] &= mask;
      const void *input = is_in_place ? MPI_IN_PLACE : own;
      if (to_all)
        MPI_Allreduce(input, result, to.size, MPI_UINT8_T, MPI_SUM, WORLD);
      else
        MPI_Reduce(input, result, to.size, MPI_UINT8_T, MPI_SUM, root, WORLD);
      expect_only(in, to, to_all || me.rank == root ? round : -1);
    }
  free(in);
  free(out);
}

SCENARIOS(messages, puts_into_windows, reductions)
