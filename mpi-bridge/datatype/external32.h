// The representation external32: each value big-endian, in the size that the standard gives its
// type, and with no gap before the next. Any thread may call anything.
#pragma once

#include "datatype/buffer.h"

namespace weft {

// Of one item.
MPI_Count external32_size(const host::TypeDefinition &type);

void pack_external32(const Buffer &memory, std::byte *stored);
void unpack_external32(const std::byte *stored, const Buffer &memory);

} // namespace weft
