// One rank's read or write, with all that it needs until it is done. After its making, any thread
// may copy any part of it, but only the rank's own threads may use its storage.
#pragma once

#include "io/coordinator.h"
#include "io/sieve.h"

namespace weft::io {

enum class Direction : std::uint8_t { Read, Write };

// What an access needs to know of its file. It is copied, so the file may change meanwhile.
struct Setting {
  std::shared_ptr<Storage> storage;
  std::shared_ptr<const View> view;
  FileHints hints;
  bool atomic = false;
  // Takes the place of the file system's locks if those fail to reach every rank; else null.
  Coordinator *locks = nullptr;
};

// Positions in a view.
struct Portion {
  std::size_t position = 0;
  std::size_t size = 0;
};

// Memory for data that the user's buffer does not hold in one piece.
using Scratch = std::vector<std::byte>;

class Access {
public:
  // Converts what is to be written. Throws unless the buffer holds a whole number of etypes.
  Access(Setting setting, Direction direction, const Buffer &buffer);

  std::size_t asked_size() const { return view().is_empty() ? 0 : memory_.bytes(); }
  Offset etypes() const { return static_cast<Offset>(portion_.size / view().etype_size); }
  void start_at(Offset etype);
  // Leaves out what lies beyond the end of the file. The access must be in order.
  void end_before(Offset file_size);

  const View &view() const { return *setting.view; }
  const Storage &storage() const { return *setting.storage; }
  Portion portion() const { return portion_; }
  Range range() const { return range_; }
  std::size_t pieces() const { return portion_.size != 0 ? view().pieces_in(portion_.size) : 0; }
  bool is_in_order() const { return view().is_in_order(portion_.position, portion_.size); }
  bool converts() const { return converted_ != nullptr; }
  // The part that lies in a range of the file. The access must be in order.
  Portion portion_in(Range range) const;

  // The bytes of a part that is to be written.
  std::span<const std::byte> source(Portion part, Scratch &scratch) const;
  // Where the bytes of a part are to be read to. Pass them to deliver() then.
  std::span<std::byte> destination(Portion part, Scratch &scratch) const;
  void deliver(Portion part, const std::byte *bytes) const;

  void put_into(Sieve &sieve, Portion part, Scratch &scratch) const;
  void get_from(const Sieve &sieve, Portion part, Scratch &scratch) const;
  // Whether the bytes between pieces may be read and written back, under a lock.
  bool may_fill_holes() const;

  // All of it, without other ranks. Returns the bytes moved, which the file's end may limit.
  std::size_t perform() const;
  // Converts what was read, and returns how many bytes of the user's buffer were moved.
  std::size_t finish(std::size_t moved) const;

  const Setting setting;
  const Direction direction;

private:
  std::size_t buffer_size() const;
  std::size_t move(const Storage::Lock *held) const;
  std::size_t move_through_sieve(const Storage::Lock *held) const;
  std::size_t move_piece_by_piece() const;
  std::size_t move_pieces(Portion part, std::byte *bytes) const;

  Buffer user_;
  DatatypeHold hold_;
  Bytes converted_;
  Buffer memory_; // the user's buffer, or its converted form
  Portion portion_;
  Range range_;
};

} // namespace weft::io
