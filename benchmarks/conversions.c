/* Programs that were built for MPICH 4.2 or later call these functions. In
   Intel MPI they are macros, so its library lacks them. */

#define CONVERT(kind)                                                          \
  int MPI_##kind##_c2f(int handle) { return handle; }                          \
  int MPI_##kind##_f2c(int handle) { return handle; }

CONVERT(Comm)
CONVERT(Errhandler)
CONVERT(Group)
CONVERT(Info)
CONVERT(Message)
CONVERT(Op)
CONVERT(Request)
CONVERT(Session)
CONVERT(Type)
CONVERT(Win)
