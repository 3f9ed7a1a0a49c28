#include "libc/streams.h"

#include "libc/program.h"

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <fcntl.h>
#include <poll.h>
#include <span>
#include <sys/mman.h>
#include <sys/uio.h>

// stdio makes its system calls through these, by way of the tables.
extern "C" {
ssize_t _IO_file_write(FILE *, const void *, ssize_t);
ssize_t _IO_file_read(FILE *, void *, ssize_t);
int _IO_file_close(FILE *);
extern void *_IO_file_jumps[], *_IO_wfile_jumps[];
}

namespace weft::ranks {
namespace {

int private_descriptors[3] = {-1, -1, -1};
FILE *standard_files[3];

bool is_standard(int descriptor) { return host && descriptor >= 0 && descriptor <= 2; }
bool is_shared(int descriptor) {
  return is_standard(descriptor) && private_descriptors[descriptor] < 0;
}

// 0, 1 or 2 for a standard descriptor or its stand-in, otherwise -1.
int stream_of(int descriptor) {
  const int *found = std::ranges::find(private_descriptors, descriptor);
  const bool stands_in = descriptor >= 0 && found != std::end(private_descriptors);
  const int stream = stands_in ? found - private_descriptors : descriptor;
  return is_standard(stream) && is_in_job_process() ? stream : -1;
}

int copy_descriptor(int descriptor) { return syscall(SYS_fcntl, descriptor, F_DUPFD_CLOEXEC, 3); }

// Returns a descriptor for the stream that the rank may replace.
int make_private(int stream) {
  const OutputSection section;
  if (private_descriptors[stream] < 0) {
    if (stream != STDIN_FILENO)
      write_unfinished_line(stream, true);
    host->has_redirections = true;
    private_descriptors[stream] = copy_descriptor(stream);
    if (standard_files[stream]->_fileno == stream)
      standard_files[stream]->_fileno = private_descriptors[stream];
  }
  return private_descriptors[stream];
}

void point_to_nothing(int descriptor, int flags) {
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  syscall(SYS_dup3, nothing, descriptor, flags);
  syscall(SYS_close, nothing);
}

ssize_t write_shared(int stream, std::span<const iovec> pieces) {
  const OutputSection section;
  ssize_t written = 0;
  for (const iovec &piece : pieces) {
    if (!write_in_lines(stream, {static_cast<char *>(piece.iov_base), piece.iov_len}))
      return -1;
    written += piece.iov_len;
  }
  return written;
}

// Whether there may be anything to read. Only rank 0 has the job's input.
bool prepare_to_read(int descriptor) {
  if (descriptor != STDIN_FILENO || !is_shared(descriptor))
    return true;
  if (seat.world_rank != 0)
    return false;
  // A prompt matters only to someone who has yet to answer.
  if (pollfd input{descriptor, POLLIN, 0}; poll(&input, 1, 50) == 0) {
    const OutputSection section;
    write_unfinished_line(STDOUT_FILENO, false);
    write_unfinished_line(STDERR_FILENO, false);
  }
  return true;
}

ssize_t write_file(FILE *file, const void *bytes, ssize_t size) {
  if (!is_standard(file->_fileno))
    return _IO_file_write(file, bytes, size);
  const ssize_t written = write(file->_fileno, bytes, size);
  if (written < size)
    file->_flags |= _IO_ERR_SEEN;
  return std::max<ssize_t>(written, 0);
}

ssize_t read_file(FILE *file, void *bytes, ssize_t size) {
  return is_standard(file->_fileno) ? read(file->_fileno, bytes, size)
                                    : _IO_file_read(file, bytes, size);
}

int close_file(FILE *file) {
  return stream_of(file->_fileno) >= 0 ? close(file->_fileno) : _IO_file_close(file);
}

// The tables stay writable, since a C library may keep variables on their pages.
template <class Function> void replace_in_stdio(Function *original, Function *replacement) {
  constexpr int entries = 21;
  for (void **table : {+_IO_file_jumps, +_IO_wfile_jumps}) {
    void **entry = std::find(table, table + entries, reinterpret_cast<void *>(original));
    const std::uintptr_t page = reinterpret_cast<std::uintptr_t>(entry) & ~(page_size - 1);
    if (entry == table + entries ||
        mprotect(reinterpret_cast<void *>(page), page_size, PROT_READ | PROT_WRITE) != 0)
      refuse("this C library's stdio is not built as glibc's is");
    *entry = reinterpret_cast<void *>(replacement);
  }
}

FILE *reopen(decltype(&freopen) original, const char *path, const char *mode, FILE *file) {
  const int stream = stream_of(file->_fileno);
  if (stream < 0)
    return original(path, mode, file);
  std::fflush(file);
  const int descriptor = file->_fileno = make_private(stream);
  FILE *result = original(path, mode, file);
  if (const int error = errno; !result) {
    // It has closed the descriptor, whose number any rank may get next.
    private_descriptors[stream] = descriptor < 0 ? -1 : open("/dev/null", O_RDWR | O_CLOEXEC);
    errno = error;
  }
  return result;
}

} // namespace

void join_streams() {
  standard_files[0] = stdin, standard_files[1] = stdout, standard_files[2] = stderr;
  program.has_unfinished_line = has_unfinished_line;
  program.write_unfinished_line = write_unfinished_line;
  replace_in_stdio(_IO_file_write, write_file);
  replace_in_stdio(_IO_file_read, read_file);
  replace_in_stdio(_IO_file_close, close_file);
  setvbuf(stdout, nullptr, _IONBF, 0); // as MPICH does
}

void leave_streams() {
  for (int stream = 0; stream < 3; ++stream) {
    int &own = private_descriptors[stream];
    if (own >= 0) {
      dup2(own, stream);
      close(own);
      if (standard_files[stream]->_fileno == own)
        standard_files[stream]->_fileno = stream;
    } else if (stream == STDIN_FILENO && seat.world_rank != 0) {
      point_to_nothing(stream, 0);
    }
    own = -1;
  }
  seat.world_rank = 0; // its own children inherit what it has now
}

int real_descriptor(int descriptor) {
  return is_standard(descriptor) && !is_shared(descriptor) ? private_descriptors[descriptor]
                                                           : descriptor;
}

InheritedStreams::InheritedStreams() {
  for (int stream = 0; stream < 3; ++stream) {
    if (private_descriptors[stream] < 0)
      continue;
    saved_[stream] = copy_descriptor(stream);
    if (saved_[stream] >= 0)
      syscall(SYS_dup2, private_descriptors[stream], stream);
  }
}

InheritedStreams::~InheritedStreams() {
  for (int stream = 0; stream < 3; ++stream)
    if (saved_[stream] >= 0) {
      syscall(SYS_dup2, saved_[stream], stream);
      syscall(SYS_close, saved_[stream]);
    }
}

} // namespace weft::ranks

using namespace weft::ranks;

WEFT_EXPORT ssize_t write(int descriptor, const void *bytes, std::size_t size) {
  if (descriptor == STDIN_FILENO || !is_shared(descriptor))
    return WEFT_HIDDEN(write)(real_descriptor(descriptor), bytes, size);
  const iovec piece{const_cast<void *>(bytes), size};
  return write_shared(descriptor, {&piece, 1});
}

WEFT_EXPORT ssize_t writev(int descriptor, const iovec *pieces, int count) {
  if (descriptor == STDIN_FILENO || !is_shared(descriptor) || count < 0)
    return WEFT_HIDDEN(writev)(real_descriptor(descriptor), pieces, count);
  return write_shared(descriptor, {pieces, pieces + count});
}

WEFT_EXPORT ssize_t read(int descriptor, void *bytes, std::size_t size) {
  return prepare_to_read(descriptor) ? WEFT_HIDDEN(read)(real_descriptor(descriptor), bytes, size)
                                     : 0;
}

WEFT_EXPORT int close(int descriptor) {
  const int stream = stream_of(descriptor);
  if (stream < 0)
    return WEFT_HIDDEN(close)(descriptor);
  point_to_nothing(make_private(stream), O_CLOEXEC);
  return 0;
}

WEFT_EXPORT int dup(int descriptor) noexcept {
  return WEFT_HIDDEN(dup)(real_descriptor(descriptor));
}

WEFT_EXPORT int dup3(int from, int to, int flags) noexcept {
  const int stream = stream_of(to);
  if (stream < 0 || from == to)
    return WEFT_HIDDEN(dup3)(real_descriptor(from), to, flags);
  return WEFT_HIDDEN(dup3)(real_descriptor(from), make_private(stream), O_CLOEXEC) < 0 ? -1 : to;
}

WEFT_EXPORT int dup2(int from, int to) noexcept {
  if (!host || real_descriptor(from) == real_descriptor(to))
    return WEFT_HIDDEN(dup2)(real_descriptor(from), real_descriptor(to)) < 0 ? -1 : to;
  return dup3(from, to, 0);
}

WEFT_EXPORT FILE *freopen(const char *path, const char *mode, FILE *file) {
  return reopen(WEFT_HIDDEN(freopen), path, mode, file);
}

WEFT_EXPORT FILE *freopen64(const char *path, const char *mode, FILE *file) {
  return reopen(WEFT_HIDDEN(freopen64), path, mode, file);
}
