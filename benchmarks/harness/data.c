/* Buffers, their contents, and giving up. */

#include "harness.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PageBytes = 4096 };

void fail(const char *format, ...) {
  char text[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  fprintf(stderr, "bench: %s\n", text);
  /* The launcher ends the other processes, and unlike after MPI_Abort it
     forwards the message first. */
  _Exit(EXIT_FAILURE);
}

void *allocate(size_t bytes) {
  size_t rounded = (bytes / PageBytes + 1) * PageBytes;
  void *buffer = aligned_alloc(PageBytes, rounded);
  if (!buffer)
    fail("cannot allocate %zu bytes", bytes);
  return memset(buffer, 0, rounded);
}

/* Never zero, and with a prime period, so that a missing or shifted block of a
   message shows. */
static unsigned char pattern_at(size_t offset, uint64_t seed) {
  return (unsigned char)(1 + (offset + 7 * seed) % 251);
}

void fill_pattern(void *buffer, size_t bytes, uint64_t seed) {
  unsigned char *data = buffer;
  for (size_t i = 0; i < bytes; i++)
    data[i] = pattern_at(i, seed);
}

void check_pattern(const void *buffer, size_t bytes, uint64_t seed) {
  const unsigned char *data = buffer;
  for (size_t i = 0; i < bytes; i++)
    if (data[i] != pattern_at(i, seed))
      fail("wrong data: byte %zu of %zu is %d, expected %d", i, bytes, data[i],
           pattern_at(i, seed));
}
