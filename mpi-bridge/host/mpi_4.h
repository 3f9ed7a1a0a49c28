// The types and constants of MPI 4, for a library of MPI 3.1, with the values of MPICH's ABI. The
// generator takes the prototypes from MPICH 4's source. Include newer_mpi.h instead.
#pragma once

#include <mpi.h>

// NOLINTBEGIN: the names and forms are the standard's
using MPI_Session = int;
using MPI_Session_errhandler_function = void(MPI_Session *, int *, ...);
using MPI_User_function_c = void(void *, void *, MPI_Count *, MPI_Datatype *);
using MPI_Datarep_conversion_function_c = int(void *, MPI_Datatype, MPI_Count, void *, MPI_Offset,
                                              void *);

#define MPI_SESSION_NULL 0x38000000
#define MPI_ERRORS_ABORT 0x54000003
#define MPI_ERR_SESSION 75
#define MPI_ERR_PROC_ABORTED 76
#define MPI_ERR_VALUE_TOO_LARGE 77
#define MPI_MAX_PSET_NAME_LEN 256
#define MPI_MAX_STRINGTAG_LEN 256
// MPICH 3 has another use for the 2.
#define MPI_COMM_TYPE_HW_GUIDED 101
#define MPI_COMM_TYPE_HW_UNGUIDED 102
// NOLINTEND
