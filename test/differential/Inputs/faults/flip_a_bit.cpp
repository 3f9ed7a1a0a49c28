// Preloaded, spoils the bytes that MPI_Recv delivers.

#include <dlfcn.h>
#include <mpi.h>

int MPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
             MPI_Status *status) {
  auto *receive = reinterpret_cast<decltype(&MPI_Recv)>(dlsym(RTLD_NEXT, "MPI_Recv"));
  int result = receive(buf, count, datatype, source, tag, comm, status);
  if (count > 0 && datatype == MPI_BYTE)
    *static_cast<char *>(buf) ^= 1;
  return result;
}
