#include "io/storage.h"

#include "base/error.h"
#include "p2p/endpoint.h"

#include <algorithm>
#include <array>
#include <fcntl.h>
#include <filesystem>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>

namespace weft::io {
namespace {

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
  constexpr std::array drivers{"ufs:", "nfs:", "lustre:", "gpfs:", "xfs:", "panfs:"};
  const auto *driver =
      std::ranges::find_if(drivers, [&](const char *each) { return name.starts_with(each); });
  return driver != drivers.end() ? name.substr(std::strlen(*driver)) : name;
}

int set_lock(int descriptor, int command, short kind, Range range) {
  struct flock lock{};
  lock.l_type = kind;
  lock.l_whence = SEEK_SET;
  lock.l_start = range.begin;
  lock.l_len = range.end - range.begin;
  return fcntl(descriptor, command, &lock);
}

} // namespace

Storage::Storage(const std::string &name, int mode, unsigned permissions) : name_(path_of(name)) {
  const int flags = O_CLOEXEC | ((mode & MPI_MODE_CREATE) != 0 ? O_CREAT : 0) |
                    ((mode & MPI_MODE_CREATE) != 0 && (mode & MPI_MODE_EXCL) != 0 ? O_EXCL : 0);
  const auto open_for = [&](int access) {
    return patiently([&] { return open(name_.c_str(), flags | access, permissions); });
  };
  descriptor_ = open_for((mode & MPI_MODE_RDONLY) != 0 ? O_RDONLY : O_RDWR);
  if (descriptor_ < 0 && errno == EACCES && (mode & MPI_MODE_WRONLY) != 0) {
    readable_ = false;
    descriptor_ = open_for(O_WRONLY);
  }
  if (descriptor_ < 0)
    fail_to("open", name_);
  if (struct stat status{}; fstat(descriptor_, &status) == 0 && S_ISDIR(status.st_mode)) {
    ::close(descriptor_);
    fail_to("open", name_, EISDIR);
  }
  has_locks_ = set_lock(descriptor_, F_OFD_GETLK, F_RDLCK, {0, 1}) == 0;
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
  struct stat status{};
  if (patiently([&] { return fstat(descriptor_, &status); }) < 0)
    fail_to("find the size of", name_);
  return status.st_size;
}

void Storage::resize(Offset size) const {
  if (patiently([&] { return ftruncate(descriptor_, size); }) < 0)
    fail_to("resize", name_);
}

void Storage::preallocate(Offset size) const {
  if (size > 0 && patiently([&] { return -(errno = posix_fallocate(descriptor_, 0, size)); }) < 0)
    fail_to("allocate space for", name_);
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

void Storage::remove() const { remove_file(absolute_name_); }

bool Storage::has_name(const std::string &name) const {
  struct stat mine{};
  struct stat named{};
  return fstat(descriptor_, &mine) == 0 && stat(path_of(name).c_str(), &named) == 0 &&
         mine.st_dev == named.st_dev && mine.st_ino == named.st_ino;
}

Storage::Lock::Lock(const Storage &storage, Range range, bool for_writing)
    : storage_(storage), range_(range) {
  if (range.empty())
    return;
  {
    const BlockedOutside blocking;
    std::unique_lock guard(storage.mutex_);
    storage.released_.wait(guard, [&] {
      return std::ranges::none_of(storage.locked_,
                                  [&](Range held) { return held.overlaps(range); });
    });
    storage.locked_.push_back(range);
  }
  const auto take = [&] {
    return set_lock(storage.descriptor_, F_OFD_SETLKW, for_writing ? F_WRLCK : F_RDLCK, range);
  };
  if (storage.has_locks_ && patiently(take) < 0) {
    const int number = errno;
    release_in_process();
    fail_to("lock", storage.name_, number);
  }
}

Storage::Lock::~Lock() {
  if (range_.empty())
    return;
  if (storage_.has_locks_)
    set_lock(storage_.descriptor_, F_OFD_SETLK, F_UNLCK, range_);
  release_in_process();
}

void Storage::Lock::release_in_process() {
  const std::lock_guard guard(storage_.mutex_);
  std::erase_if(storage_.locked_, [&](Range held) { return held.begin == range_.begin; });
  storage_.released_.notify_all();
}

void remove_file(const std::string &name) {
  const std::string path = path_of(name);
  if (patiently([&] { return unlink(path.c_str()); }) < 0)
    fail_to("delete", path);
}

} // namespace weft::io
