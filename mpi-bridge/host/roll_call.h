// Finds a process that does not run Weft, which would otherwise hang the first collective.
#pragma once

namespace weft::host {

// Collective, and the first use of MPI_COMM_WORLD. Ends the job if a process does not take part.
void call_roll();

} // namespace weft::host
