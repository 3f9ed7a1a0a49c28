// Memory that one process makes and its neighbours map. It has no name and takes no room in
// /dev/shm. Only processes of the same user can open it, and it goes with the last that uses it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weft::shm {

// Plain bytes that name an open file of a process on this node.
struct FileKey {
  std::int32_t pid;
  std::int32_t descriptor;
};

// Opens it for reading and writing. -1 and errno on failure.
int open_file_of(FileKey key);

// All functions throw MPI_ERR_NO_MEM, with the cause.
class Segment {
public:
  // It starts empty, and what it grows by reads as zero.
  static Segment create();
  // The maker's Segment must still exist. Mappings need no Segment.
  static Segment open(FileKey key);

  Segment(Segment &&other) noexcept;
  Segment &operator=(Segment &&other) noexcept;
  ~Segment();

  FileKey key() const;
  void resize(std::size_t size) const;
  // With `at`, replaces what is mapped there. The caller unmaps it.
  std::byte *map(std::size_t offset, std::size_t size, void *at = nullptr) const;

private:
  explicit Segment(int descriptor) : descriptor_(descriptor) {}

  int descriptor_;
};

// Zeroed memory of this process alone, whose pages cost nothing until they are touched.
std::byte *map_private(std::size_t size);

} // namespace weft::shm
