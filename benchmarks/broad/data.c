/* Writes and checks whole blocks, at about the speed of the cache. */

#include "broad.h"

#include <string.h>

enum { PerLine = 8 };

typedef uint64_t Words __attribute__((vector_size(16)));

void write_block(double *block, int count, double first) {
  for (int line = 0; line < count / PerLine; line++)
    for (int i = 0; i < PerLine; i++)
      block[line * PerLine + i] = first + line;
  const int last_line = count / PerLine;
  for (int i = last_line * PerLine; i < count; i++)
    block[i] = first + last_line;
}

static bool lines_hold(const double *block, int lines, double first,
                       double slope) {
  Words difference = {0, 0};
  for (int line = 0; line < lines; line++) {
    const double value = first + line * slope;
    uint64_t expected = 0;
    memcpy(&expected, &value, sizeof value);
    Words got[4];
    memcpy(got, block + (size_t)line * PerLine, sizeof got);
    difference |= (got[0] ^ expected) | (got[1] ^ expected) |
                  (got[2] ^ expected) | (got[3] ^ expected);
  }
  return (difference[0] | difference[1]) == 0;
}

void check_sum(const double *block, int count, double first, double slope) {
  const int lines = count / PerLine;
  const int checked =
      lines_hold(block, lines, first, slope) ? lines * PerLine : 0;
  for (int i = checked; i < count; i++) {
    const int line = i / PerLine;
    if (block[i] != first + line * slope)
      fail("wrong data: element %d of %d is %.17g, expected %.17g", i, count,
           block[i], first + line * slope);
  }
}
