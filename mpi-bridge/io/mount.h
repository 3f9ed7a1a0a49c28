// What the file system under a file does, where that differs between file systems. Any thread may
// call anything.
#pragma once

#include "io/hints.h"

#include <string>

namespace weft::io {

enum class FileSystem : std::uint8_t {
  Local,    // only this node reaches it
  Coherent, // the nodes' caches and locks always agree
  Nfs,      // each node has a cache of its own
  Lustre,
  Unknown,
};

// Of the nearest directory above a path that exists.
FileSystem file_system_above(const std::string &path);
FileSystem file_system_of(int descriptor);

// Whether a lock of fcntl is known to exclude every node that reaches the file. It is granted
// without complaint also where it does not.
bool locks_reach_all_nodes(int descriptor, FileSystem system);

// NFS remembers for up to a minute what a name meant, or that it was missing. This makes it ask
// again for each name of the path.
void forget_cached_names(const std::string &path);

// Creates a file on Lustre with the given layout. False, with errno set, if it cannot be opened.
bool create_striped(const std::string &path, int flags, unsigned permissions, Striping striping);
// Replaces the unit and the factor by those of a file on Lustre, if it has one plain layout.
void read_striping(int descriptor, Striping &striping);

} // namespace weft::io
