#include "comm/program.h"

#include "base/environment.h"
#include "comm/rank.h"
#include "host/errors.h"

namespace weft {

Program *own_program() {
  for (const Rank *rank = current_rank(); rank != nullptr; rank = rank->outer_rank())
    if (rank->program != nullptr)
      return rank->program;
  return nullptr;
}

const char *getenv_for_caller(const char *name) {
  const Program *program = own_program();
  return value_in(program != nullptr ? *program->environment : environ, name);
}

std::string error_text_for_caller(int code) {
  if (Program *program = own_program()) {
    const ObjectSection section(program->lock);
    if (const std::optional<std::string> text = program->errors.text_of(code))
      return *text;
  }
  return host::error_text(code);
}

} // namespace weft
