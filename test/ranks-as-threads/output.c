// A rank's output reaches the job's as it was written.
// RUN: rm -rf %t && mkdir %t && cd %t && %mpicc %s -o plain

// Bytes stay as they are, also without a last newline.
// RUN: %mpiexec -n 1 ./plain bytes > expected
// RUN: %weftexec -n 3 ./plain bytes | cmp - expected
// RUN: %weftexec -n 3 sh -c './plain bytes' 2> /dev/null | cmp - expected

// A prompt shows while the job runs, without fflush: it is answered only then.
// RUN: mkfifo input
// RUN: %weftexec -n 3 ./plain prompt < input | { exec 3> input; head -c 2; echo 5 >&3; cat; } \
// RUN:   | grep -x '? got 5'

// No line is lost or torn, with more of them than a pipe holds.
// RUN: %weftexec -n 4 ./plain lines | sort | uniq -c > counts
// RUN: grep -c '^ *5000 a line of rank [0-3]$' counts | grep -x 4 && count 4 < counts

// Steady output gathers before it is passed on, and none is lost if the rank
// then crashes.
// RUN: not %weftexec -n 2 ./plain steady > printed 2>&1
// RUN: grep '^step ' printed | diff - <(seq -f 'step %%g' 200)

#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int rank, answer = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(argv[1], "lines") == 0) {
    for (int line = 0; line < 5000; ++line)
      printf("a line of rank %d\n", rank);
  } else if (rank == 0 && strcmp(argv[1], "steady") == 0) {
    for (int step = 1; step <= 200; ++step) {
      usleep(200);
      printf("step %d\n", step);
    }
    raise(SIGKILL);
  } else if (rank == 0 && strcmp(argv[1], "bytes") == 0) {
    static char image[200000];
    for (size_t at = 0; at < sizeof image; ++at)
      image[at] = (char)(at * 7);
    fwrite(image, 1, sizeof image, stdout);
    fclose(stdout);
  } else if (rank == 0) {
    printf("? ");
    if (scanf("%d", &answer) == 1)
      printf("got %d\n", answer);
  }
  return MPI_Finalize();
}
