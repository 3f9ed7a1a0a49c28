// One rank's handle on a file that was opened on a thread communicator. The rank's threads may use
// it at once; what they change is guarded by owner.lock.
#pragma once

#include "derive/child.h"
#include "host/files.h"
#include "io/background.h"
#include "io/collective.h"

namespace weft::io {

// Where an access starts.
struct Pointer {
  enum Kind : std::uint8_t { Explicit, Individual, Shared, Ordered } kind;
  Offset offset = 0; // if it is explicit
};

// The arguments of a read or write, not checked yet.
struct Order {
  Direction direction;
  Pointer start;
  const void *address;
  MPI_Count count;
  MPI_Datatype type;
};

class File {
public:
  // Collective. `result` is only checked.
  static File &open(Comm &parent, const char *name, int mode, MPI_Info info,
                    const MPI_File *result);
  // Collective. The handle is gone afterwards, also if it throws.
  static void close(File &file);
  // Throws MPI_ERR_FILE unless the caller may use the handle.
  static File &of(MPI_File handle);
  // Null if the number is stale.
  static const File *peek(int number) { return handles_.find(number); }

  // These return the bytes of the buffer that were moved.
  std::size_t move(const Order &order);
  std::size_t move_together(const Order &order);
  MPI_Request start_moving(const Order &order);
  // A split collective is carried out as it begins.
  void begin_split(const Order &order);
  std::size_t end_split();

  Offset position() const;
  Offset shared_position() const { return coordinator_->advance_pointer(0); }
  void seek(Offset offset, int whence);
  Setting setting() const;
  // Waits for no other rank, as in ROMIO.
  void sync();

  // All of these are collective.
  void seek_shared(Offset offset, int whence);
  void set_view(Offset displacement, MPI_Datatype etype, MPI_Datatype filetype,
                const char *representation, MPI_Info info);
  void set_hints(MPI_Info info);
  void set_atomic(bool atomic);
  void set_size(Offset size, bool only_grow);

  Rank &owner;
  const CommRef comm; // private
  const std::string name;
  const int mode;
  int number = 0; // see host/files.h
  std::atomic<MPI_Errhandler> error_handler;

private:
  File(CommRef its_comm, std::string its_name, int its_mode);
  void connect(MPI_Info info);
  void open_after_first(std::size_t first_name_hash, std::uint64_t first_inode);
  void take_hints(FileHints &hints, MPI_Info info) const;

  bool has_mode(int bits) const { return (mode & bits) != 0; }
  void require_random_access() const;
  void require_writable() const;
  // Checks an order and takes its place in the file, unless that depends on other ranks.
  std::unique_ptr<Access> prepare(const Order &order);
  void place_in_rank_order(Agreement &agreement, Access *access);
  std::size_t finish(const Order &order, const Access &access, std::size_t moved);
  Offset sought(Offset offset, int whence, Offset current) const;

  static inline constinit HandleTable<File, file_numbers> handles_;

  Setting setting_;
  std::unique_ptr<Coordinator> coordinator_;
  std::shared_ptr<ProcessSpan> process_span_;
  Background background_{owner.main};
  Offset position_ = 0;                    // in etypes
  std::optional<std::size_t> split_moved_; // while a split collective has begun
  // MPI requires it, but under ROMIO ranks can open different files and access each alone.
  bool is_one_file_ = true;
};

} // namespace weft::io
