/* What the experiment asks of the system, and not of MPI. */

#include "broad.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { RoundTrips = 100 };

/* Not an MPI window, which cannot be shared when MPI is told to use TCP. */
Line *share_line(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  char name[64];
  snprintf(name, sizeof name, "/weft-bench-%d-%.0f", getpid(),
           now_nanoseconds());
  int file = -1;
  if (rank == 0) {
    file = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
    if (file < 0 || ftruncate(file, sizeof(Line)) != 0)
      fail("cannot create the shared memory %s", name);
  }
  MPI_Bcast(name, sizeof name, MPI_CHAR, 0, comm);
  if (rank == 1)
    file = shm_open(name, O_RDWR, 0);
  int shared = rank != 1 || file >= 0;
  MPI_Allreduce(MPI_IN_PLACE, &shared, 1, MPI_INT, MPI_LAND, comm);
  if (rank == 0)
    shm_unlink(name);
  if (file < 0)
    return NULL;
  void *line = NULL;
  if (shared)
    line =
        mmap(NULL, sizeof(Line), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (line == MAP_FAILED)
    fail("cannot map the shared memory %s", name);
  close(file);
  return line;
}

void unshare_line(Line *line) {
  if (line)
    munmap(line, sizeof *line);
}

/* The partner may still be in an MPI call that needs this rank's progress. */
static void await_partner(Line *line, uint64_t round, MPI_Comm comm) {
  atomic_fetch_add(&line->round, 1);
  int unused = 0;
  while (atomic_load(&line->round) < round + 2)
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &unused, MPI_STATUS_IGNORE);
}

double time_line(Line *line, uint64_t *round, MPI_Comm comm, bool leads) {
  if (!line)
    return 0;
  await_partner(line, *round, comm);
  hand_line_over(line, *round + 2, leads, 2);
  const double start = now_nanoseconds();
  hand_line_over(line, *round + 6, leads, RoundTrips);
  const double elapsed = now_nanoseconds() - start;
  *round += 6 + 2 * RoundTrips;
  /* The partner's last store must not wipe out this rank's next arrival. */
  while (atomic_load(&line->round) < *round) {
  }
  return elapsed / (2 * RoundTrips);
}

void forbid_cma(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
  };
  struct sock_fprog filter = {sizeof rules / sizeof rules[0], rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0 ||
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
              SECCOMP_FILTER_FLAG_TSYNC | SECCOMP_FILTER_FLAG_SPEC_ALLOW,
              &filter) != 0)
    fail("cannot forbid cross-memory attach: this system has no seccomp");
}
