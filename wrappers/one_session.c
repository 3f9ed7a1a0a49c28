/* Preloaded into mpiexec for a job with more processes than CPUs.
 *
 * Hydra's proxy starts each process in a session of its own, and Linux then
 * schedules each as a group (see "autogroup" in sched(7)). A yield reaches no
 * other group, so a waiting rank would keep the core from those with work.
 * Hydra needs only a process group for each, which it sends signals to. */
#define _GNU_SOURCE

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

pid_t setsid(void) {
  if (strcmp(program_invocation_short_name, "hydra_pmi_proxy") != 0)
    return (pid_t)syscall(SYS_setsid);
  return setpgid(0, 0) == 0 ? getpid() : -1;
}
