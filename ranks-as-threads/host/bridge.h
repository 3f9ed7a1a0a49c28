// What libweft exports for this library alone.

#pragma once

extern "C" {
// Gives the calling rank its own copy of what MPI keeps for each process.
void ompx_mpi_begin_rank(void);
// Applies WEFT_LEND to the OpenMP settings that the calling rank now has.
void ompx_mpi_admit_guests(void);
// `flush` is called on each path that ends the job in failure, perhaps from a signal handler.
void ompx_mpi_on_failure(void (*flush)(void));
// Deletes the attributes of the rank's predefined communicators, sends what it has buffered, and
// waits for all ranks.
int ompx_mpi_finalize_rank(void);
// The rank that the calling thread is, as adopt takes it and the watcher gets it.
void *ompx_mpi_current_rank(void);
// Lets other threads act as that rank.
void ompx_mpi_share_rank(void);
// Makes the calling thread's OpenMP task, its children and its teams act as `rank`.
void ompx_mpi_adopt_rank(void *rank);
// `watcher` is called before a thread runs OpenMP code of a rank, or of a team inside it.
void ompx_mpi_watch_ranks(void (*watcher)(void *rank));
// The calling thread stays the same to Weft's locks when its thread pointer changes.
void ompx_mpi_keep_thread_identity(void);
}
