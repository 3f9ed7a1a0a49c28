// Attributes of datatypes. Weft keeps them all, since ranks share datatypes and the library does
// not guard its own. Any thread may call anything.
#pragma once

#include "comm/attributes.h"

namespace weft {

// Throws MPI_ERR_TYPE for a bad handle.
Attributes &attributes_of_type(MPI_Datatype type);
// Null if that was never called for the type.
Attributes *find_type_attributes(MPI_Datatype type);

// For MPI_Finalize: those of the predefined types, of the calling rank's program or the process's.
void delete_predefined_type_attributes();

} // namespace weft
