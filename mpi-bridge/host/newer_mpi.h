// What Weft uses or provides, but the mpi.h of an older library lacks. Each declaration is the same
// as in MPICH 5, so it may stand beside the library's. The generator reads the prototypes too.
// Whether the library in use has a function is known only at run time; see mpich.h.
#pragma once

#include <mpi.h>

#if MPI_VERSION < 4
#include "host/mpi_4.h"
#endif

#ifndef MPI_BUFFER_AUTOMATIC
#define MPI_BUFFER_AUTOMATIC reinterpret_cast<void *>(-2)
#endif
#ifndef MPI_COMM_TYPE_RESOURCE_GUIDED
#define MPI_COMM_TYPE_RESOURCE_GUIDED 100 // MPICH 4.0 has another use for the 4
#endif
#ifndef MPI_REAL2
#define MPI_REAL2 0x4c000226
#define MPI_COMPLEX4 0x4c00042e
#endif
#ifndef MPI_LOGICAL1
#define MPI_LOGICAL1 0x4c000147
#define MPI_LOGICAL2 0x4c000248
#define MPI_LOGICAL4 0x4c000449
#define MPI_LOGICAL8 0x4c00084a
#define MPI_LOGICAL16 0x4c00104b
#endif
#ifndef MPIX_BFLOAT16
#define MPIX_BFLOAT16 0x4c00024c
#endif
#ifndef MPIX_EQUAL
#define MPIX_EQUAL 0x5800000f
#endif
#ifndef MPIX_STREAM_NULL
#define MPIX_STREAM_NULL 0x3c000000
#endif

// NOLINTBEGIN: the names and forms are the library's
extern "C" {

using MPIX_Stream = int;
using MPIX_Destructor_function = void(void *);
using MPIX_User_function_x = void(void *, void *, MPI_Count, MPI_Datatype, void *);
using MPIX_Comm_errhandler_function_x = void(MPI_Comm, int, void *);
using MPIX_File_errhandler_function_x = void(MPI_File, int, void *);
using MPIX_Session_errhandler_function_x = void(MPI_Session, int, void *);
using MPIX_Win_errhandler_function_x = void(MPI_Win, int, void *);

#if MPI_VERSION * 10 + MPI_SUBVERSION < 41
int PMPI_Request_get_status_all(int count, const MPI_Request array_of_requests[], int *flag,
                                MPI_Status *array_of_statuses);
int PMPI_Request_get_status_any(int count, const MPI_Request array_of_requests[], int *indx,
                                int *flag, MPI_Status *status);
int PMPI_Request_get_status_some(int incount, const MPI_Request array_of_requests[], int *outcount,
                                 int array_of_indices[], MPI_Status *array_of_statuses);
#endif
MPI_File PMPI_File_fromint(int file);
int PMPIX_GPU_query_support(int gpu_type, int *is_supported);
int PMPIX_Query_cuda_support(void);
int PMPIX_Query_hip_support(void);
int PMPIX_Query_ze_support(void);
int PMPIX_Request_is_complete(MPI_Request request);
int PMPIX_Comm_create_errhandler_x(MPIX_Comm_errhandler_function_x *comm_errhandler_fn_x,
                                   MPIX_Destructor_function *destructor_fn, void *extra_state,
                                   MPI_Errhandler *errhandler);
int PMPIX_File_create_errhandler_x(MPIX_File_errhandler_function_x *comm_errhandler_fn_x,
                                   MPIX_Destructor_function *destructor_fn, void *extra_state,
                                   MPI_Errhandler *errhandler);
int PMPIX_Session_create_errhandler_x(MPIX_Session_errhandler_function_x *comm_errhandler_fn_x,
                                      MPIX_Destructor_function *destructor_fn, void *extra_state,
                                      MPI_Errhandler *errhandler);
int PMPIX_Win_create_errhandler_x(MPIX_Win_errhandler_function_x *comm_errhandler_fn_x,
                                  MPIX_Destructor_function *destructor_fn, void *extra_state,
                                  MPI_Errhandler *errhandler);
int PMPIX_Op_create_x(MPIX_User_function_x *user_fn_x, MPIX_Destructor_function *destructor_fn,
                      int commute, void *extra_state, MPI_Op *op);
int PMPIX_Stream_comm_create_multiplex(MPI_Comm comm, int count, MPIX_Stream array_of_streams[],
                                       MPI_Comm *newcomm);
int PMPIX_Stream_create(MPI_Info info, MPIX_Stream *stream);
int PMPIX_Stream_free(MPIX_Stream *stream);
int PMPIX_Stream_irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag,
                       MPI_Comm comm, int source_stream_index, int dest_stream_index,
                       MPI_Request *request);
int PMPIX_Stream_irecv_c(void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
                         MPI_Comm comm, int source_stream_index, int dest_stream_index,
                         MPI_Request *request);
int PMPIX_Stream_isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag,
                       MPI_Comm comm, int source_stream_index, int dest_stream_index,
                       MPI_Request *request);
int PMPIX_Stream_isend_c(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                         MPI_Comm comm, int source_stream_index, int dest_stream_index,
                         MPI_Request *request);
int PMPIX_Stream_progress(MPIX_Stream stream);
int PMPIX_Threadcomm_init(MPI_Comm comm, int num_threads, MPI_Comm *newthreadcomm);
int PMPIX_Threadcomm_free(MPI_Comm *threadcomm);
int PMPIX_Threadcomm_start(MPI_Comm threadcomm);
int PMPIX_Threadcomm_finish(MPI_Comm threadcomm);
}
// NOLINTEND
