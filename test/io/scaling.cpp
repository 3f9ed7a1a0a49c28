// What a rank allocates in a collective call does not grow with the ranks, as
// it would for a table of them. Pairs of ranks interleave in one stripe each.
// UNSUPPORTED: sanitize-address, sanitize-thread
// RUN: %weftxx -O1 %s -o %t && rm -rf %t.d && mkdir %t.d && cd %t.d
// RUN: few=$(%weftrun -n 1 -t 8 %t) && many=$(%weftrun -n 1 -t 64 %t)
// RUN: echo "$few $many" && ((few > 0 && many < few + 1024))
#include "expect.h"

#include <algorithm>
#include <mpi.h>

namespace {
thread_local long allocated;
}

void *operator new(std::size_t size) {
  allocated += static_cast<long>(size);
  return std::malloc(size);
}
void operator delete(void *memory) noexcept { std::free(memory); }
void operator delete(void *memory, std::size_t) noexcept { std::free(memory); }

int main() {
  long most = 0;
  MPI_Init(nullptr, nullptr);
#pragma omp parallel mpi reduction(max : most)
  {
    int rank = 0;
    int values[64] = {};
    MPI_File file;
    MPI_Info info;
    MPI_Datatype every_other;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_buffer_size", "512");
    MPI_Type_create_resized(MPI_INT, 0, 8, &every_other);
    MPI_Type_commit(&every_other);
    MPI_File_open(MPI_COMM_WORLD, "pairs", MPI_MODE_CREATE | MPI_MODE_RDWR,
                  info, &file);
    // The least of several calls leaves out what depends on who comes first.
    most = 1L << 40;
    for (int call = 0; call < 10; ++call) {
      allocated = 0;
      MPI_File_set_view(file, rank / 2 * 512 + rank % 2 * 4, MPI_INT,
                        every_other, "native", MPI_INFO_NULL);
      EXPECT_EQUAL(
          MPI_File_write_all(file, values, 64, MPI_INT, MPI_STATUS_IGNORE), 0);
      MPI_File_set_size(file, 0);
      most = std::min(most, allocated);
    }
    MPI_File_close(&file);
    MPI_Type_free(&every_other);
    MPI_Info_free(&info);
  }
  printf("%ld\n", most);
  return MPI_Finalize();
}
