// On each kind of mount, holes are written back only under locks that reach
// every node, and atomic mode holds. The calls that tell the kind are replaced.
// `./dev nfs` runs on real NFS.
// UNSUPPORTED: sanitize-address, sanitize-thread
// RUN: %weftcc -O1 %s -o %t && rm -rf %t.d && mkdir %t.d && cd %t.d
// DEFINE: %{on} = %weftrun -n 2 -t 2 %t
// RUN: %{on} 6969 rw,vers=4.2,local_lock=none,addr=x reach | FileCheck %s
// RUN: %{on} 6969 rw,vers=3,nolock,local_lock=all local | FileCheck %s
// RUN: %{on} 6969 rw,vers=3,local_lock=posix local | FileCheck %s
// RUN: %{on} bd00bd0 rw,flock,lazystatfs reach | FileCheck %s
// RUN: %{on} bd00bd0 rw,localflock local | FileCheck %s
// RUN: %{on} 65735546 rw,user_id=0 local | FileCheck %s
// RUN: %weftrun -n 1 -t 4 %t bd00bd0 rw,lazystatfs local | FileCheck %s
// CHECK: done on 4 ranks
#define _GNU_SOURCE
#include "Inputs/files.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

enum { NFS = 0x6969, LUSTRE = 0x0bd00bd0 };

static long kind;
static const char *options;
static int locks_reach;

// Only the ranks are deceived, and only once they run.
static _Thread_local int is_deceived, bypasses_cache, fresh_directories,
    fresh_sizes;
static _Thread_local long written;
static _Thread_local struct {
  uint32_t magic, pattern, object[4], size;
  uint16_t count, first;
} layout;

static int disguised(long result, struct statfs *status) {
  if (is_deceived)
    status->f_type = kind;
  return (int)result;
}

int statfs(const char *path, struct statfs *status) {
  return disguised(syscall(SYS_statfs, path, status), status);
}

int fstatfs(int descriptor, struct statfs *status) {
  return disguised(syscall(SYS_fstatfs, descriptor, status), status);
}

FILE *fopen(const char *path, const char *mode) {
  FILE *(*real)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
  if (!is_deceived || strcmp(path, "/proc/self/mountinfo") != 0)
    return real(path, mode);
  struct stat here;
  stat(".", &here);
  FILE *table = tmpfile();
  fprintf(table,
          "20 1 999:9 / /other rw - nfs x:/ rw,flock,local_lock=none\n"
          "21 1 %u:%u / /a\\040b rw shared:1 - any x:/ %s\n",
          major(here.st_dev), minor(here.st_dev), options);
  fseek(table, 0, SEEK_SET);
  return table;
}

FILE *fopen64(const char *path, const char *mode) { return fopen(path, mode); }

// Where locks stay on their node, each rank stands for another node.
int fcntl(int descriptor, int command, ...) {
  va_list rest;
  va_start(rest, command);
  void *argument = va_arg(rest, void *);
  va_end(rest);
  if (is_deceived && command == F_SETFL && ((long)argument & O_DIRECT)) {
    bypasses_cache = 1;
    return 0;
  }
  if (!locks_reach && (command == F_OFD_SETLK || command == F_OFD_SETLKW))
    return 0;
  return (int)syscall(SYS_fcntl, descriptor, command, argument);
}

int ioctl(int descriptor, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  void *argument = va_arg(rest, void *);
  va_end(rest);
  if (request != _IOW('f', 154, long))
    return (int)syscall(SYS_ioctl, descriptor, request, argument);
  memcpy(&layout, argument, sizeof layout);
  return 0;
}

// This Lustre has only two devices.
ssize_t fgetxattr(int descriptor, const char *name, void *value, size_t size) {
  errno = ENODATA;
  if (layout.magic == 0 || strcmp(name, "lustre.lov") != 0)
    return -1;
  __auto_type granted = layout;
  granted.count = 2;
  memcpy(value, &granted, sizeof granted);
  return sizeof granted;
}

int statx(int directory, const char *path, int flags, unsigned mask,
          struct statx *status) {
  if (flags & AT_STATX_FORCE_SYNC)
    ++*(*path ? &fresh_directories : &fresh_sizes);
  return (int)syscall(SYS_statx, directory, path, flags, mask, status);
}

// Gives way, so that accesses without a lock do interleave.
ssize_t pwrite(int descriptor, const void *data, size_t size, off_t offset) {
  written += (long)size;
  if (offset % 512 == 0)
    usleep(50);
  return syscall(SYS_pwrite64, descriptor, data, size, offset);
}

static void caches(Place me) {
  is_deceived = 1;
  MPI_File file = scratch_file(MPI_INFO_NULL);
  EXPECT_EQUAL(bytes_in(file), 0);
  EXPECT_EQUAL(bypasses_cache, kind == NFS);
  EXPECT_EQUAL(fresh_directories, kind == NFS);
  EXPECT_EQUAL(fresh_sizes, kind == NFS);
  OK(MPI_File_close(&file));
}

static void holes(Place me) {
  enum { COUNT = 100 };
  MPI_File file = scratch_file(MPI_INFO_NULL);
  int *values = make_ints(COUNT, me.rank);
  view_stripes(file, me.rank, 1, me.size + 1);
  for (int together = 0; together < 2; ++together) {
    written = 0;
    OK((together ? MPI_File_write_all : MPI_File_write)(file, values, COUNT,
                                                        MPI_INT, NO_STATUS));
    MPI_Allreduce(MPI_IN_PLACE, &written, 1, MPI_LONG, MPI_SUM, WORLD);
    EXPECT_EQUAL(written > (long)sizeof(int) * COUNT * me.size, locks_reach);
    OK(MPI_File_read_at(file, (long)together * COUNT, values, COUNT, MPI_INT,
                        NO_STATUS));
    EXPECT(are_ints(values, COUNT, me.rank));
  }
  OK(MPI_File_close(&file));
  free(values);
}

static void atomic_mode(Place me) {
  MPI_File file = scratch_file_with("romio_ds_write", "disable");
  expect_atomic_accesses(file, me, 300);
  OK(MPI_File_close(&file));
}

// Each aggregator writes whole stripes of the file system.
static void striping(Place me) {
  enum { UNIT = 3 << 16, COUNT = UNIT / sizeof(int) };
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "striping_unit", "196608");
  MPI_Info_set(info, "striping_factor", "4");
  MPI_Info_set(info, "cb_buffer_size", "262144");
  MPI_File file = scratch_file(info);
  MPI_Info_free(&info);
  if (kind == LUSTRE && me.rank == 0)
    EXPECT(layout.magic == 0x0bd10bd0 && layout.size == UNIT &&
           layout.count == 4 && layout.first == 0xffff);
  else
    EXPECT_EQUAL(layout.magic, 0);
  EXPECT(has_hint(file, "striping_factor", kind == LUSTRE ? "2" : "4"));
  int *values = make_ints(COUNT, me.rank);
  view_stripes(file, me.rank, 1, me.size);
  written = 0;
  OK(MPI_File_write_all(file, values, COUNT, MPI_INT, NO_STATUS));
  EXPECT_EQUAL(written, UNIT);
  OK(MPI_File_close(&file));
  free(values);
  is_deceived = 0;
}

int main(int argc, char **argv) {
  kind = strtol(argv[1], NULL, 16);
  options = argv[2];
  locks_reach = strcmp(argv[3], "reach") == 0;
  return run_scenarios((Scenario *[]){caches, holes, atomic_mode, striping}, 4);
}
