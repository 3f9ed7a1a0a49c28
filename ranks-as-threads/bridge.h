// What libweft exports for this library alone.

#pragma once

extern "C" {
// Gives the calling rank its own copy of what MPI keeps for each process.
void ompx_mpi_begin_rank(void);
// Deletes the attributes of the rank's predefined communicators, sends what it has buffered, and
// waits for all ranks.
int ompx_mpi_finalize_rank(void);
// Lets another thread act as the calling thread's rank, by passing the result to adopt.
void *ompx_mpi_share_rank(void);
void ompx_mpi_adopt_rank(void *context);
}
