/* Assertions that name what failed, and that NDEBUG does not remove. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition)                                                      \
  ((condition) ? (void)0                                                       \
               : (fprintf(stderr, "%s:%d: expected %s\n", __FILE__, __LINE__,  \
                          #condition),                                         \
                  abort()))

static inline void expect_equal_at(int line, const char *text, long found,
                                   long expected) {
  if (found == expected)
    return;
  fprintf(stderr, "line %d: %s is %ld, not %ld\n", line, text, found, expected);
  abort();
}

#define EXPECT_EQUAL(value, expected)                                          \
  expect_equal_at(__LINE__, #value, (long)(value), (long)(expected))
