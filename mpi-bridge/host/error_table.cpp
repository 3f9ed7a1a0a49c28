#include "host/error_table.h"

#include "base/error.h"

#include <algorithm>
#include <mpi.h>

namespace weft::host {
namespace {

// A code holds its class in the low byte, and its own number above that.
constexpr int added_flag = 0x40000000;
constexpr int added_class_flag = 0x80;
constexpr int code_shift = 8;
constexpr int class_limit = 128;
constexpr int code_limit = 8192;

} // namespace

int ErrorTable::Numbers::take(int limit, const char *plural) {
  if (returned.empty() && next == limit)
    fail(MPI_ERR_OTHER, "too many error %s; a rank can add %d", plural, limit - 1);
  if (returned.empty())
    return next++;
  const int number = returned.front();
  returned.pop_front();
  return number;
}

ErrorTable::Entry &ErrorTable::entry_of(int code, int failure) {
  const auto found = entries_.find(code);
  if (found == entries_.end())
    fail(failure, "%#x is not an error class or code that this rank has added", code);
  return found->second;
}

int ErrorTable::add_class() {
  const int number = classes_.take(class_limit, "classes");
  const int error_class = number | added_class_flag | added_flag;
  entries_[error_class] = {error_class, number};
  largest_class_ = std::max(largest_class_, error_class);
  return error_class;
}

int ErrorTable::add_code(int error_class) {
  if ((error_class < 0 || error_class >= class_limit) && class_of(error_class) != error_class)
    fail(MPI_ERR_OTHER, "%#x is not an error class", error_class);
  const int number = codes_.take(code_limit, "codes");
  const int code = error_class | number << code_shift | added_flag;
  entries_[code] = {error_class, number};
  return code;
}

void ErrorTable::set_text(int code, std::string text) {
  entry_of(code, MPI_ERR_ARG).text = std::move(text);
}

void ErrorTable::remove(int code, Numbers &numbers) {
  const Entry &entry = entry_of(code, MPI_ERR_OTHER);
  if (entry.text)
    fail(MPI_ERR_OTHER, "%#x still has a text; call MPI_Remove_error_string first", code);
  numbers.returned.push_back(entry.number);
  entries_.erase(code);
}

void ErrorTable::remove_class(int error_class) {
  if (entry_of(error_class, MPI_ERR_OTHER).error_class != error_class)
    fail(MPI_ERR_OTHER, "%#x is an error code, not a class", error_class);
  for (const auto &[code, entry] : entries_)
    if (entry.error_class == error_class && code != error_class)
      fail(MPI_ERR_OTHER, "error class %#x still has the code %#x; remove that first", error_class,
           code);
  remove(error_class, classes_);
}

void ErrorTable::remove_code(int code) {
  if (class_of(code) == code)
    fail(MPI_ERR_OTHER, "%#x is an error class, not a code", code);
  remove(code, codes_);
}

void ErrorTable::remove_text(int code) { entry_of(code, MPI_ERR_OTHER).text.reset(); }

std::optional<int> ErrorTable::class_of(int code) const {
  const auto found = entries_.find(code);
  return found != entries_.end() ? std::optional(found->second.error_class) : std::nullopt;
}

std::optional<std::string> ErrorTable::text_of(int code) const {
  const auto found = entries_.find(code);
  return found != entries_.end() ? std::optional(found->second.text.value_or("")) : std::nullopt;
}

} // namespace weft::host
