#include "comm/program.h"

#include "comm/rank.h"
#include "host/errors.h"

namespace weft {

Program *own_program() {
  for (const Rank *rank = current_rank(); rank != nullptr; rank = rank->outer_rank())
    if (rank->program != nullptr)
      return rank->program;
  return nullptr;
}

const char *getenv_for_caller(std::string_view name) {
  const Program *program = own_program();
  for (char **entry = program ? *program->environment : environ; entry && *entry; ++entry)
    if (const std::string_view text = *entry;
        text.starts_with(name) && text.substr(name.size()).starts_with('='))
      return *entry + name.size() + 1;
  return nullptr;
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
