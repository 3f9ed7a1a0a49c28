#include "io/storage.h"

#include "base/error.h"
#include "p2p/endpoint.h"

#include <algorithm>
#include <array>
#include <fcntl.h>
#include <filesystem>
#include <sys/resource.h>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>

namespace weft::io {
namespace {

constexpr useconds_t longest_lock_pause = 50'000;

int class_of_errno(int number) {
  switch (number) {
  case ENOENT:
    return MPI_ERR_NO_SUCH_FILE;
  case EEXIST:
    return MPI_ERR_FILE_EXISTS;
  case EACCES:
  case EPERM:
    return MPI_ERR_ACCESS;
  case EROFS:
    return MPI_ERR_READ_ONLY;
  case ENAMETOOLONG:
  case ENOTDIR:
  case EISDIR:
  case ELOOP:
    return MPI_ERR_BAD_FILE;
  case ENOSPC:
    return MPI_ERR_NO_SPACE;
  case EDQUOT:
    return MPI_ERR_QUOTA;
  case EBUSY:
  case ETXTBSY:
    return MPI_ERR_FILE_IN_USE;
  default:
    return MPI_ERR_IO;
  }
}

[[noreturn]] void fail_to(const char *action, const std::string &name, int number = errno) {
  fail(class_of_errno(number), "cannot %s '%s': %s", action, name.c_str(),
       std::generic_category().message(number).c_str());
}

// Makes a system call that may take long, again if a signal interrupts it.
template <class Call> auto patiently(Call call) {
  decltype(call()) result{};
  int number = 0;
  {
    const BlockedOutside blocking;
    do
      result = call();
    while (result < 0 && errno == EINTR);
    number = errno;
  }
  errno = number;
  return result;
}

// Programs written for ROMIO may name one of its drivers first.
std::string path_of(const std::string &name) {
  const auto is_named = [&](const char *driver) { return name.starts_with(driver); };
  if (std::ranges::any_of(std::array{"daos:", "ime:", "pvfs2:", "quobyte:", "testfs:"}, is_named))
    fail(MPI_ERR_IO, "'%s' names a driver of ROMIO that Weft lacks; use the path of a mount",
         name.c_str());
  constexpr std::array drivers{"ufs:", "nfs:", "lustre:", "gpfs:", "xfs:", "panfs:"};
  return std::ranges::any_of(drivers, is_named) ? name.substr(name.find(':') + 1) : name;
}

// Lets the node see what other nodes have created, renamed or deleted there.
FileSystem approach(const std::string &path) {
  const FileSystem system = file_system_above(path);
  if (system == FileSystem::Nfs)
    forget_cached_names(path);
  return system;
}

// Ranks that are threads share a limit on descriptors that was meant for one of them.
int open_within_limit(const std::string &path, int flags, unsigned permissions) {
  const auto attempt = [&] {
    return patiently([&] { return open(path.c_str(), flags, permissions); });
  };
  const int descriptor = attempt();
  if (descriptor >= 0 || errno != EMFILE)
    return descriptor;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  return attempt();
}

struct flock lock_on(Range range, short type) {
  struct flock lock{};
  lock.l_type = type;
  lock.l_whence = SEEK_SET;
  lock.l_start = range.begin;
  lock.l_len = range.end - range.begin;
  return lock;
}

} // namespace

Storage::Storage(const std::string &name, int mode, const FileHints &hints, bool is_first)
    : name_(path_of(name)) {
  const BlockedOutside blocking;
  open_descriptor(mode, hints, is_first);
  try {
    inspect();
  } catch (...) {
    ::close(descriptor_);
    throw;
  }
}

void Storage::open_descriptor(int mode, const FileHints &hints, bool is_first) {
  const FileSystem system = approach(name_);
  int flags = O_CLOEXEC;
  // A directory's times can be too coarse to show NFS a new name, but a creation asks the server.
  if ((mode & MPI_MODE_CREATE) != 0 && (is_first || system == FileSystem::Nfs))
    flags |= O_CREAT | (is_first && (mode & MPI_MODE_EXCL) != 0 ? O_EXCL : 0);
  if ((flags & O_CREAT) != 0 && system == FileSystem::Lustre && hints.striping.is_given()) {
    if (!create_striped(name_, flags | O_WRONLY, hints.permissions, hints.striping))
      fail_to("open", name_);
    flags &= ~O_EXCL;
  }
  const auto open_for = [&](int access) {
    descriptor_ = open_within_limit(name_, flags | access, hints.permissions);
  };
  open_for((mode & MPI_MODE_RDONLY) != 0 ? O_RDONLY : O_RDWR);
  if (descriptor_ < 0 && errno == EACCES && (mode & MPI_MODE_WRONLY) != 0) {
    readable_ = false;
    open_for(O_WRONLY);
  }
  if (descriptor_ < 0)
    fail_to("open", name_);
}

void Storage::inspect() {
  struct stat status{};
  if (fstat(descriptor_, &status) < 0 || S_ISDIR(status.st_mode))
    fail_to("open", name_, S_ISDIR(status.st_mode) ? EISDIR : errno);
  inode_ = status.st_ino;
  system_ = file_system_of(descriptor_);
  // NFS would write whole pages from its cache over other nodes' bytes, and read old ones from it.
  // Its direct accesses need no alignment, and unlike its locks they work on every mount.
  if (system_ == FileSystem::Nfs && fcntl(descriptor_, F_SETFL, O_DIRECT) < 0)
    fail_to("bypass the NFS cache for", name_);
  struct flock probe = lock_on({0, 1}, F_RDLCK);
  has_locks_ =
      locks_reach_all_nodes(descriptor_, system_) && fcntl(descriptor_, F_OFD_GETLK, &probe) == 0;
  std::error_code ignored;
  absolute_name_ = std::filesystem::absolute(name_, ignored);
}

Storage::~Storage() {
  if (descriptor_ >= 0)
    ::close(descriptor_);
}

std::size_t Storage::read(Offset offset, std::span<std::byte> data) const {
  std::size_t done = 0;
  while (done < data.size()) {
    const ssize_t moved = patiently([&] {
      return pread(descriptor_, &data[done], data.size() - done,
                   offset + static_cast<Offset>(done));
    });
    if (moved < 0)
      fail_to("read", name_);
    if (moved == 0)
      break;
    done += moved;
  }
  return done;
}

void Storage::write(Offset offset, std::span<const std::byte> data) const {
  // After a short write, the next one tells the cause.
  for (std::size_t done = 0; done < data.size();) {
    const ssize_t moved = patiently([&] {
      return pwrite(descriptor_, &data[done], data.size() - done,
                    offset + static_cast<Offset>(done));
    });
    if (moved <= 0)
      fail_to("write to", name_, moved < 0 ? errno : EIO);
    done += moved;
  }
}

Offset Storage::size() const {
  const int flags = AT_EMPTY_PATH | (system_ == FileSystem::Nfs ? AT_STATX_FORCE_SYNC : 0);
  struct statx status{};
  if (patiently([&] { return statx(descriptor_, "", flags, STATX_SIZE, &status); }) < 0)
    fail_to("find the size of", name_);
  return static_cast<Offset>(status.stx_size);
}

void Storage::resize(Offset size) const {
  if (patiently([&] { return ftruncate(descriptor_, size); }) < 0)
    fail_to("resize", name_);
}

void Storage::preallocate(Offset size) const {
  if (size == 0 || patiently([&] { return fallocate(descriptor_, 0, 0, size); }) == 0)
    return;
  if (errno != EOPNOTSUPP)
    fail_to("allocate space for", name_);
  // posix_fallocate would write a byte to each block, and on NFS wait for the server each time.
  const std::vector<std::byte> zeros(1 << 20);
  for (Offset end = this->size(); end < size; end += std::ssize(zeros))
    write(end, std::span(zeros).first(std::min(zeros.size(), Range{end, size}.size())));
}

void Storage::sync() const {
  // A device such as /dev/null has nothing to write back.
  if (patiently([&] { return fsync(descriptor_); }) < 0 && errno != EINVAL)
    fail_to("write back", name_);
}

void Storage::close() {
  const BlockedOutside blocking;
  if (::close(std::exchange(descriptor_, -1)) < 0 && errno != EINTR)
    fail_to("finish writing", name_);
}

void Storage::remove() const {
  if (patiently([&] { return unlink(absolute_name_.c_str()); }) < 0 && errno != ENOENT)
    fail_to("delete", name_);
}

Striping Storage::striping(Striping asked) const {
  if (system_ == FileSystem::Lustre)
    read_striping(descriptor_, asked);
  return asked;
}

Storage::Lock::Lock(const Storage &storage, Range range, Kind kind, ProgramsLock programs_lock)
    : storage_(storage), range_(storage.has_locks_ ? range : Range{}) {
  if (range_.empty())
    return;
  const BlockedOutside blocking;
  {
    std::unique_lock guard(storage.mutex_);
    storage.released_.wait(guard, [&] {
      return std::ranges::none_of(storage.locked_,
                                  [&](Range held) { return held.overlaps(range); });
    });
    storage.locked_.push_back(range);
  }
  try {
    take(kind == Shared && storage.readable_ ? F_RDLCK : F_WRLCK, programs_lock);
  } catch (...) {
    release_in_rank();
    throw;
  }
}

void Storage::Lock::take(short type, ProgramsLock programs_lock) {
  const int descriptor = storage_.descriptor_;
  struct flock lock = lock_on(range_, type);
  held_ = fcntl(descriptor, F_OFD_SETLK, &lock) == 0;
  if (held_)
    return;
  // Weft's locks belong to descriptors, and so name no process.
  if (struct flock holder = lock; programs_lock == GiveUp &&
                                  fcntl(descriptor, F_OFD_GETLK, &holder) == 0 &&
                                  holder.l_type != F_UNLCK && holder.l_pid > 0)
    return;
  // An NFS client that waits for a lock may sleep for 30 seconds before it asks again.
  const int command = storage_.system_ == FileSystem::Nfs ? F_OFD_SETLK : F_OFD_SETLKW;
  for (useconds_t pause = 100; patiently([&] { return fcntl(descriptor, command, &lock); }) < 0;
       pause = std::min(2 * pause, longest_lock_pause)) {
    if (errno != EAGAIN && errno != EACCES)
      fail_to("lock", storage_.name_);
    usleep(pause);
  }
  held_ = true;
}

Storage::Lock::~Lock() {
  if (struct flock lock = lock_on(range_, F_UNLCK); held_)
    fcntl(storage_.descriptor_, F_OFD_SETLK, &lock);
  if (!range_.empty())
    release_in_rank();
}

void Storage::Lock::release_in_rank() {
  const std::lock_guard guard(storage_.mutex_);
  std::erase_if(storage_.locked_, [&](Range held) { return held.begin == range_.begin; });
  storage_.released_.notify_all();
}

void remove_file(const std::string &name) {
  const std::string path = path_of(name);
  const BlockedOutside blocking;
  approach(path);
  if (patiently([&] { return unlink(path.c_str()); }) < 0)
    fail_to("delete", path);
}

} // namespace weft::io
