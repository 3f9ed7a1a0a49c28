// One loaded instance of the program, with variables of its own.
//
// The first rank of a process has the instance that the kernel loaded. The others' are loaded by
// dlopen, so that unwinders, debuggers and profilers know them, and then share with the first
// every page that relocation did not change. No instance runs its constructors until it is told.

#pragma once

#include "executable.h"

namespace weft::ranks {

class Image {
public:
  // Refuses a program whose instances could not be kept apart.
  static void check(const Executable &executable);

  // Leaves the image open for rebinding until seal().
  Image(const Executable &executable, int index);

  bool is_original() const { return base_ == executable_.original; }

  // Makes this image's references to a library's symbol mean `target`.
  template <class T> void rebind(std::string_view symbol, T *target) {
    rebind_address(symbol, reinterpret_cast<char *>(target));
  }
  // Gives a copy its own instance of a library's variable. Returns where that is: at `storage`,
  // unless the linker has already made room in the program.
  void *own_variable(std::string_view symbol, void *storage);
  void seal();

  // This image's instance of a function in the original.
  template <class Function> Function *translate(Function *function) const {
    return reinterpret_cast<Function *>(
        base_ + (reinterpret_cast<char *>(function) - executable_.original));
  }

  // The linker fixed the program's thread-local variables at the original's place in each thread.
  // This gives the calling thread this image's initial values there, which may hold addresses.
  void initialize_thread_locals() const;
  void run_constructors(int argc, char **argv) const;
  void run_destructors() const;

private:
  void load_copy(int index);
  void share_pages(const Elf64_Phdr &segment);
  void protect_relocated_data(int protection);
  void rebind_address(std::string_view symbol, char *target);

  const Executable &executable_;
  char *base_;
};

} // namespace weft::ranks
