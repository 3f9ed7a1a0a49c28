#include "wide_output.h"

#include "output.h"

#include <cstdarg>
#include <cwchar>
#include <iostream>

namespace weft::ranks {
namespace {

int print_wide_to(FILE *stream, const wchar_t *format, va_list arguments) {
  if (!is_shared(stream))
    return std::vfwprintf(stream, format, arguments);
  wchar_t *text = nullptr;
  std::size_t size = 0;
  FILE *memory = open_wmemstream(&text, &size);
  const int count = std::vfwprintf(memory, format, arguments);
  std::fclose(memory);
  const int result = std::fprintf(stream, "%ls", text) < 0 ? -1 : count;
  std::free(text);
  return result;
}

int print_wide(const wchar_t *format, va_list arguments) {
  return print_wide_to(stdout, format, arguments);
}

int put_wide_text(const wchar_t *text, FILE *stream) {
  return is_shared(stream) ? std::fprintf(stream, "%ls", text) : std::fputws(text, stream);
}

wint_t put_wide_to(wchar_t character, FILE *stream) {
  if (!is_shared(stream))
    return std::fputwc(character, stream);
  return std::fprintf(stream, "%lc", static_cast<wint_t>(character)) < 0 ? WEOF : character;
}

wint_t put_wide(wchar_t character) { return put_wide_to(character, stdout); }

class WideBuffer : public std::wstreambuf {
public:
  explicit WideBuffer(FILE *stream) : stream_(stream) {}

private:
  int_type overflow(int_type character) override {
    return character == WEOF ? 0 : put_wide_to(static_cast<wchar_t>(character), stream_);
  }

  FILE *stream_;
};

template <class... Stream> int print_wide_list(Stream... stream, const wchar_t *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int count = print_wide_to((stdout, ..., stream), format, arguments);
  va_end(arguments);
  return count;
}

} // namespace

void replace_wide_streams() {
  std::wcout.rdbuf(new WideBuffer(stdout));
  std::wcerr.rdbuf(new WideBuffer(stderr));
  std::wclog.rdbuf(new WideBuffer(stderr));
}

void bind_wide_output(Image &image) {
  image.rebind("fputws", put_wide_text);
  image.rebind("fputwc", put_wide_to);
  image.rebind("putwc", put_wide_to);
  image.rebind("putwchar", put_wide);
  image.rebind("vfwprintf", print_wide_to);
  image.rebind("vwprintf", print_wide);
  image.rebind("fwprintf", print_wide_list<FILE *>);
  image.rebind("wprintf", print_wide_list<>);
}

} // namespace weft::ranks
