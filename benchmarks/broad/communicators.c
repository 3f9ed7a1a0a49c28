/* Making a communicator and freeing it. */

#include "broad.h"

static void check_and_free(MPI_Comm comm, int expected_rank) {
  int rank = -1;
  MPI_Comm_rank(comm, &rank);
  check_value("the new rank", rank, expected_rank);
  MPI_Comm_free(&comm);
}

static void duplicate(Run *run) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(run->comm, &comm);
  check_and_free(comm, run->rank);
}

static void split(Run *run) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_split(run->comm, 0, -run->rank, &comm);
  check_and_free(comm, run->size - 1 - run->rank);
}

static void open_group(Run *run) { MPI_Comm_group(run->comm, &run->group); }

static void create(Run *run) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_create(run->comm, run->group, &comm);
  check_and_free(comm, run->rank);
}

static void make_grid(Run *run) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Cart_create(run->comm, 2, (int[]){2, run->size / 2}, (int[]){1, 0}, 0,
                  &comm);
  check_and_free(comm, run->rank);
}

const Case communicator_cases[] = {
    {"comm-dup", .step = duplicate},
    {"comm-split", .step = split},
    {"comm-create", create, .open = open_group},
    {"cart-create", .step = make_grid},
    {0},
};
