// The error classes, codes and texts that a program adds, for a rank that stands for a process.
// They get the numbers that they would get in a process of MPICH, so ranks that make the same calls
// get the same values. The owner keeps threads apart. Mistakes are thrown.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

namespace weft::host {

class ErrorTable {
public:
  int add_class();
  int add_code(int error_class);
  void set_text(int code, std::string text);

  void remove_class(int error_class);
  void remove_code(int code);
  void remove_text(int code);

  // Both give nothing for a value that was not added here.
  std::optional<int> class_of(int code) const;
  std::optional<std::string> text_of(int code) const;

  // For MPI_LASTUSEDCODE; 0 until a class is added.
  int largest_class() const { return largest_class_; }

private:
  struct Entry {
    int error_class;
    int number;
    std::optional<std::string> text = {};
  };

  // From 1 on; those that were given back come first.
  struct Numbers {
    int take(int limit, const char *plural);

    int next = 1;
    std::deque<int> returned;
  };

  Entry &entry_of(int code, int failure);
  void remove(int code, Numbers &numbers);

  std::map<int, Entry> entries_;
  Numbers classes_;
  Numbers codes_;
  int largest_class_ = 0;
};

} // namespace weft::host
