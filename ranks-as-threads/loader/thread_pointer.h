// Thread pointers, and what the kernel keeps about the control block behind one.

#pragma once

#include <cstddef>
#include <pthread.h>

namespace weft::ranks {

inline void *thread_pointer() {
  void *pointer;
  asm volatile("mov %%fs:0, %0" : "=r"(pointer));
  return pointer;
}

void set_thread_pointer(void *pointer);

// The compiler keeps the addresses of thread-local variables in registers, so it must not see
// which function is called.
template <class Body> void under_thread_pointer(void *pointer, const Body &body) {
  void (*volatile const call)(const Body &) = [](const Body &given) { given(); };
  void *const earlier = thread_pointer();
  set_thread_pointer(pointer);
  call(body);
  set_thread_pointer(earlier);
}

// A control block with thread-local variables that no thread uses, or null. The C library makes it
// for a thread, which then vanishes without a word to it.
void *new_thread_pointer(decltype(&pthread_create) create);

// A new loader points the kernel at its own control block. This remembers the earlier one.
class KernelRegistration {
public:
  KernelRegistration();
  void restore() const;

  // The same in every control block.
  std::size_t id_offset() const { return reinterpret_cast<char *>(id_) - block_; }
  std::size_t robust_list_offset() const { return robust_list_ - block_; }

private:
  char *block_ = static_cast<char *>(thread_pointer());
  pid_t *id_;
  pid_t *cleared_at_exit_;
  char *robust_list_ = nullptr;
  std::size_t robust_list_size_ = 0;
};

} // namespace weft::ranks
