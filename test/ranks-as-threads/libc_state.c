// Ranks take turns in getopt, the generators and strtok, and get what processes
// get.
// RUN: %weftcc --ranks-as-threads %s -o %t
// RUN: %mpicc %s -o %t.plain
// DEFINE: %{arguments} = first -abvalue --flag second --size 3 -x --si=4 -b last -- -a
// RUN: %mpiexec -n 3 %t.plain %{arguments} | sort > %t.expected
// RUN: %weftrun -n 1 -t 3 %t %{arguments} | sort > %t.actual
// RUN: diff %t.expected %t.actual
// RUN: FileCheck %s < %t.actual

// CHECK: rank 2: options a b=value flag s=3 ?x s=4 b=last rest first second -a again a done

#include <getopt.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char line[1000];

// Processes may mix their lines unless each is written at once.
#define NOTE(...)                                                              \
  (snprintf(line + strlen(line), sizeof line - strlen(line), __VA_ARGS__),     \
   MPI_Barrier(MPI_COMM_WORLD))

static void end_line(void) {
  NOTE(" done\n");
  fputs(line, stdout);
  line[0] = '\0';
}

static void parse_options(int argc, char **argv) {
  int flag = 0;
  const struct option words[] = {
      {"flag", 0, &flag, 1}, {"size", 1, NULL, 's'}, {0}};
  opterr = 0;
  for (int letter; (letter = getopt_long(argc, argv, "ab:", words, NULL)) != -1;
       flag = 0) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (flag)
      NOTE(" flag");
    else if (letter == '?')
      NOTE(" ?%c", optopt);
    else
      NOTE(" %c%s%s", letter, optarg ? "=" : "", optarg ? optarg : "");
  }
  NOTE(" rest");
  while (optind < argc)
    NOTE(" %s", argv[optind++]);
  optind = 1;
  NOTE(" again %c", getopt(argc, argv, "ab:"));
}

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);

  NOTE("rank %d: options", rank);
  parse_options(argc, argv);
  end_line();

  NOTE("rank %d: unseeded %ld", rank, lrand48());
  srand(rank + 5);
  srand48(rank);
  for (int i = 0; i < 3; ++i)
    NOTE(" %d %ld %f %ld", rand(), random(), drand48(), mrand48());
  static int table[16];
  char *earlier = initstate(rank, (char *)table, sizeof table);
  NOTE(" %ld", random());
  setstate(earlier);
  NOTE(" %ld", random());
  end_line();

  char text[20];
  snprintf(text, sizeof text, "%d,%d,%d", rank, rank + 10, rank + 20);
  NOTE("rank %d: tokens", rank);
  for (char *token = strtok(text, ","); token; token = strtok(NULL, ","))
    NOTE(" %s", token);
  end_line();
  MPI_Finalize();
}
