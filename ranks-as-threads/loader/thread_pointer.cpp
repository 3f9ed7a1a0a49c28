#include "loader/thread_pointer.h"

#include <asm/prctl.h>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <linux/futex.h>
#include <linux/rseq.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

// Since glibc 2.35.
extern "C" [[gnu::weak]] const std::ptrdiff_t __rseq_offset;

namespace weft::ranks {
namespace {

struct Donor {
  void *thread_pointer = nullptr;
  std::atomic<int> is_alive = 1;
};

void *donate(void *argument) {
  auto &donor = *static_cast<Donor *>(argument);
  donor.thread_pointer = thread_pointer();
  syscall(SYS_set_tid_address, &donor.is_alive);
  syscall(SYS_exit, 0);
  return nullptr;
}

} // namespace

void set_thread_pointer(void *pointer) { syscall(SYS_arch_prctl, ARCH_SET_FS, pointer); }

void *new_thread_pointer(decltype(&pthread_create) create) {
  sigset_t all, earlier;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &earlier);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setguardsize(&attributes, 0);
  Donor donor;
  pthread_t thread;
  int error = EINVAL; // while the thread-local variables do not fit
  for (std::size_t size = 64 << 10; error == EINVAL && size != 0; size *= 2) {
    pthread_attr_setstacksize(&attributes, size);
    error = create(&thread, &attributes, donate, &donor);
  }
  pthread_attr_destroy(&attributes);
  pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
  if (error != 0)
    return nullptr;

  while (donor.is_alive)
    syscall(SYS_futex, &donor.is_alive, FUTEX_WAIT, 1, nullptr);
  // Or sched_getcpu would name the donor's last CPU for ever.
  if (&__rseq_offset)
    reinterpret_cast<rseq *>(static_cast<char *>(donor.thread_pointer) + __rseq_offset)->cpu_id =
        RSEQ_CPU_ID_REGISTRATION_FAILED;
  return donor.thread_pointer;
}

KernelRegistration::KernelRegistration() : id_(reinterpret_cast<pid_t *>(block_)) {
  // The control block's layout is private to glibc, but nothing before this field is an id.
  for (const pid_t id = gettid(); *id_ != id;)
    ++id_;
  // pthread_join waits on the id itself only in older releases of glibc.
  cleared_at_exit_ = id_;
  prctl(PR_GET_TID_ADDRESS, &cleared_at_exit_);
  syscall(SYS_get_robust_list, 0, &robust_list_, &robust_list_size_);
}

void KernelRegistration::restore() const {
  syscall(SYS_set_tid_address, cleared_at_exit_);
  syscall(SYS_set_robust_list, robust_list_, robust_list_size_);
}

} // namespace weft::ranks
