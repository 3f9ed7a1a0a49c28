// Takes the place of main: starts MPI, loads an image per rank, and runs each on its thread.

#include "bridge.h"
#include "linkage.h"
#include "openmp_view.h"
#include "rank.h"
#include "threads.h"

#include <cerrno>
#include <ompx_mpi.h>
#include <pthread.h>

using Main = int(int, char **, char **);

namespace weft::ranks {
namespace {

Main *program_main;

char **copy_arguments(Rank &rank, int argc, char **argv) {
  rank.arguments.assign(argv, argv + argc);
  for (std::string &argument : rank.arguments)
    rank.argv.push_back(argument.data());
  rank.argv.push_back(nullptr);
  return rank.argv.data();
}

void prepare_ranks(const Executable &executable, int count) {
  for (int index = 0; index < count; ++index) {
    Rank &rank = local_ranks().emplace_back(executable, index);
    rank.ending.bind(rank.image);
    rank.input.bind(rank.image);
    rank.output.bind(rank.image);
    rank.options.bind(rank.image);
    bind_openmp_view(rank.image);
    rank.image.seal();
  }
}

void run_rank(Rank &rank, int argc, char **argv) {
  argv = copy_arguments(rank, argc, argv);
  rank.ending.run([&] {
    errno = 0;
    rank.image.run_constructors(argc, argv);
    return rank.image.translate(program_main)(argc, argv, environ);
  });
}

void run_team(int count, int argc, char **argv) {
  ompx_mpi_push_clause(MPI_COMM_WORLD, 0, "main");
#pragma omp parallel num_threads(count)
  {
    give_threads_process_stacks(0);
    if (omp_get_num_threads() != count)
      refuse("OpenMP gave " + std::to_string(omp_get_num_threads()) + " of the " +
             std::to_string(count) + " threads; check OMP_THREAD_LIMIT");
    Rank &rank = local_ranks()[omp_get_thread_num()];
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank.world_rank);
    if (rank.world_rank == 0)
      rank.input.read_from(STDIN_FILENO);
    current_rank = &rank;
    ompx_mpi_begin_rank();
    rank.image.initialize_thread_locals();
    // A team of one, for the program's orphaned constructs to bind to.
#pragma omp parallel if (false)
    {
      hide_enclosing_teams();
      run_rank(rank, argc, argv);
    }
    current_rank = nullptr;
  }
}

int run_job(int argc, char **argv, char **) {
  const Executable &executable = *new Executable;
  if (!executable.contains(reinterpret_cast<void *>(program_main)))
    refuse("main is in a shared library, whose variables all ranks would share");
  Image::check(executable);

  const int count = prepare_openmp();
  start_process_mpi(&argc, &argv);
  Output::replace_standard_streams();
  prepare_ranks(executable, count);
  pthread_atfork(nullptr, nullptr, [] { current_rank = nullptr; });

  const Elf64_Phdr *thread_locals = executable.segment(PT_TLS);
  give_threads_process_stacks(process_stack_size() + (thread_locals ? thread_locals->p_memsz : 0));
  run_team(count, argc, argv);
  return conclude_job();
}

} // namespace
} // namespace weft::ranks

// The program's entry point calls this. Given a function for the constructors, libc calls that
// instead of running them itself.
WEFT_REPLACES int __libc_start_main(Main *main, int argc, char **argv, void (*)(), void (*fini)(),
                                    void (*linker_fini)(), void *stack_end) {
  weft::ranks::program_main = main;
  return WEFT_HIDDEN(__libc_start_main)(
      weft::ranks::run_job, argc, argv, [] {}, fini, linker_fini, stack_end);
}
