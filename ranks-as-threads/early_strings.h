// Strings and environments for code that runs before the program's malloc is ready. Nothing here is
// ever freed.

#pragma once

#include "base/environment.h"

#include <cstddef>
#include <initializer_list>

namespace weft::ranks {

[[gnu::format(printf, 1, 2)]] char *formatted(const char *format, ...);

// A list of `first` and then `rest`. Like `rest`, it ends with a null pointer.
char **joined(std::initializer_list<const char *> first, char *const *rest);

// A copy of `environment` with these "NAME=VALUE" strings in force. A bare "NAME" is left out.
char **changed(char *const *environment, std::initializer_list<const char *> changes);

void remove_from(char **environment, const char *name);

} // namespace weft::ranks
