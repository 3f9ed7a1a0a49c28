#include "early_strings.h"

#include "linkage.h"

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <sys/mman.h>

namespace weft::ranks {
namespace {

template <class T> T *allocate(std::size_t count) {
  void *memory =
      mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    refuse("out of memory");
  return static_cast<T *>(memory);
}

} // namespace

char *formatted(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const std::size_t size = std::vsnprintf(nullptr, 0, format, arguments) + 1;
  va_end(arguments);
  char *text = allocate<char>(size);
  va_start(arguments, format);
  std::vsnprintf(text, size, format, arguments);
  va_end(arguments);
  return text;
}

char **joined(std::initializer_list<const char *> first, char *const *rest) {
  std::size_t count = 0;
  while (rest[count])
    ++count;
  const char **list = allocate<const char *>(first.size() + count + 1);
  std::copy_n(rest, count, std::ranges::copy(first, list).out);
  return const_cast<char **>(list);
}

char **changed(char *const *environment, std::initializer_list<const char *> changes) {
  char **copy = joined(changes, environment);
  for (const char *change : changes)
    remove_from(copy + changes.size(), change);
  // Bare names go to the front, and the copy starts after them.
  return std::partition(copy, copy + changes.size(),
                        [](const char *change) { return !std::strchr(change, '='); });
}

void remove_from(char **environment, const char *name) {
  char **kept = environment;
  for (; *environment; ++environment)
    if (!assigns(*environment, name))
      *kept++ = *environment;
  std::fill(kept, environment, nullptr);
}

} // namespace weft::ranks
