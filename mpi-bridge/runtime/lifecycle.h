// MPI_Init and MPI_Finalize.
#pragma once

namespace weft {

int initialize(int *argc, char ***argv, int required, int *provided);
int finalize();

} // namespace weft
