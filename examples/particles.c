// A cloud of particles drifts through a box that is cut into one slab for each
// rank. The forces cost the square of a slab's particles, so the rank that
// holds the cloud has nearly all the work, and that rank changes as the cloud
// moves. With WEFT_LEND=1 the other ranks' cores join its loops.
//
//   weftcc -O2 particles.c -lm -o particles
//   WEFT_STATS=1 weftrun -n 1 -t 2 ./particles [PARTICLES [STEPS]]
//   WEFT_LEND=1 weftrun -n 1 -t 2 ./particles [PARTICLES [STEPS]]

#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  double x, y, vx, vy;
} particle_t;

typedef struct {
  int rank, ranks;
  int capacity; // of each array
  int count;    // of its own particles, which `own` holds before the ghosts
  particle_t *own, *leaving;
  double (*forces)[2];
} slab_t;

// The box is 1 wide and periodic in x. Particles repel each other within reach.
static const double reach = 0.02, stiffness = 0.002, drift = 1;
// The forces are computed in blocks, each of them an OpenMP loop.
enum { block = 128 };

static int owner_of(const slab_t *slab, double x) {
  return (int)(x * slab->ranks) % slab->ranks;
}

// A sunflower pattern fills a disc evenly.
static void make_cloud(slab_t *slab) {
  for (int i = 0; i < slab->capacity; ++i) {
    const double radius = 0.1 * sqrt((i + 0.5) / slab->capacity);
    const double angle = i * M_PI * (3 - sqrt(5));
    const particle_t particle = {0.2 + radius * cos(angle), radius * sin(angle),
                                 drift, 0};
    if (owner_of(slab, particle.x) == slab->rank)
      slab->own[slab->count++] = particle;
  }
}

// Sends `leaving` to the next rank in a direction, and appends what arrives
// from the other side to the first `kept` of `own`. Returns their new number.
static int pass_on(slab_t *slab, int sent, int kept, int direction) {
  const int to = (slab->rank + direction + slab->ranks) % slab->ranks;
  const int from = (slab->rank - direction + slab->ranks) % slab->ranks;
  MPI_Status status;
  int values;
  MPI_Sendrecv(slab->leaving, 4 * sent, MPI_DOUBLE, to, 0, slab->own + kept,
               4 * (slab->capacity - kept), MPI_DOUBLE, from, 0, MPI_COMM_WORLD,
               &status);
  MPI_Get_count(&status, MPI_DOUBLE, &values);
  return kept + values / 4;
}

// Returns the number of own particles and ghosts.
static int fetch_ghosts(slab_t *slab) {
  int known = slab->count;
  for (int direction = -1; direction <= 1 && slab->ranks > 1; direction += 2) {
    const double edge = (slab->rank + (direction > 0)) / (double)slab->ranks;
    int sent = 0;
    for (int i = 0; i < slab->count; ++i)
      if (fabs(slab->own[i].x - edge) < reach)
        slab->leaving[sent++] = slab->own[i];
    known = pass_on(slab, sent, known, direction);
  }
  return known;
}

static void compute_forces(slab_t *slab, int known) {
  const particle_t *all = slab->own;
  for (int first = 0; first < slab->count; first += block) {
    const int end = first + block < slab->count ? first + block : slab->count;
#pragma omp parallel for
    for (int i = first; i < end; ++i) {
      double fx = 0, fy = 0;
      for (int j = 0; j < known; ++j) {
        const double apart = all[i].x - all[j].x;
        const double dx = apart > 0.5    ? apart - 1
                          : apart < -0.5 ? apart + 1
                                         : apart;
        const double dy = all[i].y - all[j].y;
        const double overlap = 1 - (dx * dx + dy * dy) / (reach * reach);
        if (overlap > 0) {
          fx += stiffness * overlap * dx;
          fy += stiffness * overlap * dy;
        }
      }
      slab->forces[i][0] = fx;
      slab->forces[i][1] = fy;
    }
  }
}

// The drift is so strong that particles only ever leave to the right.
static void move_particles(slab_t *slab, double time_step) {
  int kept = 0, sent = 0;
  for (int i = 0; i < slab->count; ++i) {
    particle_t particle = slab->own[i];
    particle.vx += time_step * slab->forces[i][0];
    particle.vy += time_step * slab->forces[i][1];
    particle.x = fmod(particle.x + time_step * particle.vx, 1);
    particle.y += time_step * particle.vy;
    if (owner_of(slab, particle.x) == slab->rank)
      slab->own[kept++] = particle;
    else
      slab->leaving[sent++] = particle;
  }
  slab->count = pass_on(slab, sent, kept, 1);
}

// Forces come in opposite pairs, so the momentum must not change.
static int report(const slab_t *slab, double seconds) {
  double sums[3] = {slab->count, 0, 0};
  for (int i = 0; i < slab->count; ++i) {
    sums[1] += slab->own[i].vx - drift;
    sums[2] += slab->own[i].vy * slab->own[i].vy;
  }
  MPI_Allreduce(MPI_IN_PLACE, sums, 3, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  const int correct = sums[0] == slab->capacity && fabs(sums[1]) < 1e-8;
  if (slab->rank == 0)
    printf("ranks: %d, particles: %.0f\ntime: %.3f s\n"
           "sideways energy: %.12e (%s)\n",
           slab->ranks, sums[0], seconds, sums[2] / 2,
           correct ? "correct" : "wrong");
  return correct;
}

static int simulate(int particles, int steps) {
  slab_t slab = {.capacity = particles};
  MPI_Comm_rank(MPI_COMM_WORLD, &slab.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &slab.ranks);
  if (slab.ranks * 2 * reach > 1) {
    if (slab.rank == 0)
      fprintf(stderr, "the box has room for %.0f slabs\n", 0.5 / reach);
    return 0;
  }
  slab.own = malloc(particles * sizeof *slab.own);
  slab.leaving = malloc(particles * sizeof *slab.leaving);
  slab.forces = malloc(particles * sizeof *slab.forces);
  make_cloud(&slab);

  const double start = MPI_Wtime();
  for (int step = 0; step < steps; ++step) {
    compute_forces(&slab, fetch_ghosts(&slab));
    move_particles(&slab, 0.01);
  }
  const int correct = report(&slab, MPI_Wtime() - start);
  free(slab.own);
  free(slab.leaving);
  free(slab.forces);
  return correct;
}

int main(int argc, char **argv) {
  const int particles = argc > 1 ? atoi(argv[1]) : 2000;
  const int steps = argc > 2 ? atoi(argv[2]) : 100;
  if (particles < 1 || particles > 100000 || steps < 1) {
    fputs("usage: particles [PARTICLES (up to 100000) [STEPS]]\n", stderr);
    return 2;
  }
  MPI_Init(&argc, &argv);
  int correct = 1;
#pragma omp parallel mpi reduction(&& : correct)
  correct = simulate(particles, steps);
  MPI_Finalize();
  return !correct;
}
