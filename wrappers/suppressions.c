/* What AddressSanitizer finds in the MPI library, which no user can mend. The compiler wrappers
   make these the sanitizer's defaults, unless the program has its own. */

/* MPICH 5.0.2 copies 4,096 bytes out of a shorter UCX address in MPI_Init. */
const char *weft_asan_suppressions(void) {
  return "interceptor_via_fun:MPIDI_UCX_comm_addr_exchange\n";
}

/* What MPICH and its network libraries keep until the process ends. */
const char *weft_lsan_suppressions(void) {
  return "leak:libmpi.so\n"
         "leak:libfabric.so\n"
         "leak:libuc\n";
}
