// What glibc has gained since 2.28. The build includes this first where the C library is older.
#pragma once

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

inline pid_t gettid() noexcept { return static_cast<pid_t>(syscall(SYS_gettid)); }

#if !__GLIBC_PREREQ(2, 29)
inline int getcpu(unsigned *cpu, unsigned *node) noexcept {
  return static_cast<int>(syscall(SYS_getcpu, cpu, node, nullptr));
}
#endif
