/* Two ranks of a node bounce a message through MPI, and in turn through a bare
   ring with each way of storing and each size of piece. The sender changes
   each line, and the receiver checks each line. Prints for each batch:
   "sample WAY BYTES NANOSECONDS LINE_BEFORE LINE_AFTER".

   usage: bare_ring ROUNDS BYTES... */

#include <mpi.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum { LineBytes = 64, PageBytes = 4096, RingBytes = 256 << 10 };

typedef struct {
  _Alignas(PageBytes) char bytes[RingBytes];
  _Alignas(256) _Atomic size_t written;
  _Alignas(256) _Atomic size_t read;
  _Alignas(256) _Atomic long handed_over;
} Ring;

typedef void Copy(char *to, const char *from, size_t size);

typedef struct {
  const char *name;
  Copy *store; /* null for MPI */
  size_t piece;
} Way;

typedef struct {
  int rank;
  Ring *own, *peers;
  size_t written, read, read_by_peer;
  long handed_over, round;
  char *out, *in;
} Pair;

static void string_move(char *to, const char *from, size_t size) {
#ifdef __x86_64__
  __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
#else
  memcpy(to, from, size);
#endif
}

static void non_temporal(char *to, const char *from, size_t size) {
#if defined(__x86_64__)
  for (size_t i = 0; i < size / sizeof(__m128i); i++)
    _mm_stream_si128((__m128i *)to + i, ((const __m128i *)from)[i]);
  _mm_sfence();
#elif defined(__clang__)
  typedef long long Vector __attribute__((vector_size(32), may_alias));
  for (size_t i = 0; i < size / sizeof(Vector); i++)
    __builtin_nontemporal_store(((const Vector *)from)[i], (Vector *)to + i);
#else
  memcpy(to, from, size);
#endif
}

static const Way ways[] = {
    {"MPI", NULL, 0},
    {"cached/2K", string_move, 2 << 10},
    {"cached/8K", string_move, 8 << 10},
    {"cached/16K", string_move, 16 << 10},
    {"cached/32K", string_move, 32 << 10},
    {"non-temporal/2K", non_temporal, 2 << 10},
    {"non-temporal/8K", non_temporal, 8 << 10},
    {"non-temporal/16K", non_temporal, 16 << 10},
    {"non-temporal/32K", non_temporal, 32 << 10},
};

static void fail(const char *problem, const char *detail) {
  fprintf(stderr, "bench: %s: %s\n", problem, detail);
  _Exit(EXIT_FAILURE);
}

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

static void put(Pair *pair, const Way *way, size_t size) {
  for (size_t done = 0, part = 0; done < size; done += part) {
    const size_t at = pair->written % RingBytes;
    part = least(least(way->piece, size - done), RingBytes - at);
    pair->written += part;
    while (pair->written - pair->read_by_peer > RingBytes)
      pair->read_by_peer = atomic_load(&pair->peers->read);
    way->store(pair->peers->bytes + at, pair->out + done, part);
    atomic_store_explicit(&pair->peers->written, pair->written,
                          memory_order_release);
  }
}

static void take(Pair *pair, size_t size) {
  for (size_t done = 0; done < size;) {
    const size_t at = pair->read % RingBytes;
    const size_t ready = atomic_load(&pair->own->written) - pair->read;
    if (ready == 0)
      continue;
    const size_t part = least(least(ready, RingBytes / 4), RingBytes - at);
    string_move(pair->in + done, pair->own->bytes + at, part);
    done += part;
    pair->read += part;
    atomic_store_explicit(&pair->own->read, pair->read, memory_order_release);
  }
}

static void move_one_way(Pair *pair, const Way *way, size_t size) {
  const long round = ++pair->round;
  if (round % 2 == pair->rank) {
    for (size_t at = 0; at < size; at += LineBytes)
      memcpy(pair->out + at, &round, sizeof round);
    if (way->store)
      put(pair, way, size);
    else
      MPI_Send(pair->out, (int)size, MPI_BYTE, !pair->rank, 0, MPI_COMM_WORLD);
    return;
  }
  if (way->store)
    take(pair, size);
  else
    MPI_Recv(pair->in, (int)size, MPI_BYTE, !pair->rank, 0, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
  long difference = 0;
  for (size_t at = 0; at < size; at += LineBytes)
    difference |= *(const long *)(pair->in + at) ^ round;
  if (difference != 0)
    fail("wrong data", way->name);
}

static double time_way(Pair *pair, const Way *way, size_t size, long trips) {
  /* Twice round any ring, to leave the caches as this way does. */
  for (size_t i = 0; i < 2 * (2 + (1 << 20) / size); i++)
    move_one_way(pair, way, size);
  const double start = MPI_Wtime();
  for (long i = 0; i < 2 * trips; i++)
    move_one_way(pair, way, size);
  return 1e9 * (MPI_Wtime() - start) / (double)(2 * trips);
}

static double time_line(Pair *pair) {
  enum { HandOvers = 200 };
  _Atomic long *count = &(pair->rank ? pair->peers : pair->own)->handed_over;
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int i = 0; i < HandOvers; i++)
    if (pair->handed_over++ % 2 == pair->rank) {
      while (atomic_load(count) != pair->handed_over - 1) {
      }
      atomic_store_explicit(count, pair->handed_over, memory_order_relaxed);
    }
  return 1e9 * (MPI_Wtime() - start) / HandOvers;
}

static void sample(Pair *pair, size_t size, long rounds) {
  const size_t room = (size / PageBytes + 1) * PageBytes;
  pair->out = memset(aligned_alloc(PageBytes, room), 0, room);
  pair->in = memset(aligned_alloc(PageBytes, room), 0, room);
  for (long round = 0; round < rounds; round++)
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
      const double before = time_line(pair);
      const double time = time_way(pair, &ways[i], size, 4 + (2 << 20) / size);
      const double after = time_line(pair);
      if (pair->rank == 0)
        printf("sample %s %zu %.0f %.1f %.1f\n", ways[i].name, size, time,
               before, after);
    }
  free(pair->in);
  free(pair->out);
}

static Ring *ring_of(MPI_Win window, int rank) {
  MPI_Aint size = 0;
  int unit = 0;
  char *base = NULL;
  MPI_Win_shared_query(window, rank, &size, &unit, (void *)&base);
  return (Ring *)(base + -(uintptr_t)base % PageBytes);
}

static void run_rank(int argc, char **argv) {
  Pair pair = {0};
  MPI_Comm_rank(MPI_COMM_WORLD, &pair.rank);
  MPI_Win window = MPI_WIN_NULL;
  void *base = NULL;
  MPI_Win_allocate_shared(sizeof(Ring) + PageBytes, 1, MPI_INFO_NULL,
                          MPI_COMM_WORLD, (void *)&base, &window);
  pair.own = memset(ring_of(window, pair.rank), 0, sizeof(Ring));
  pair.peers = ring_of(window, !pair.rank);
  for (int i = 2; i < argc; i++) {
    const size_t size = strtoul(argv[i], NULL, 10);
    if (size == 0 || size % LineBytes != 0)
      fail("a size must be a multiple of 64 bytes", argv[i]);
    sample(&pair, size, strtol(argv[1], NULL, 10));
  }
  MPI_Win_free(&window);
  if (pair.rank == 0)
    puts("checked");
}

int main(int argc, char **argv) {
  MPI_Init(NULL, NULL);
#ifdef BENCH_WEFT
#pragma omp parallel mpi
#endif
  run_rank(argc, argv);
  MPI_Finalize();
  return EXIT_SUCCESS;
}
