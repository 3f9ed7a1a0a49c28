// usage: program JOURNAL_DIRECTORY FIRST_SEED LAST_SEED [KIND_OF_STEP...]

#include "program.h"
#include <cinttypes>
#include <cstdlib>
#include <cstring>

namespace {

struct Step {
  const char *kind;
  void (*run)(const Team &, Random);
  int weight;
  bool needsIntra, recurses;
};

const Step allSteps[] = {
    {"in-order", sendInOrder, 4, false, false},
    {"out-of-order", sendOutOfOrder, 3, false, false},
    {"wildcards", sendToWildcards, 2, false, false},
    {"sendrecv", sendAndReceive, 1, true, false},
    {"partitions", sendPartitions, 1, true, false},
    {"collectives", runCollectives, 10, false, false},
    {"window", accessWindow, 2, true, false},
    {"derive", deriveCommunicator, 2, false, true},
    {"topology", deriveTopology, 2, true, true},
    {"inter", deriveIntercommunicator, 1, true, true},
};

std::vector<std::string> chosenKinds;

bool isChosen(const Step &step) {
  for (const std::string &kind : chosenKinds)
    if (kind == step.kind)
      return true;
  return chosenKinds.empty();
}

void runRank(const std::string &directory, int firstSeed, int lastSeed) {
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  Journal journal(directory + "/" + std::to_string(rank));
  for (int seed = firstSeed; seed <= lastSeed; seed++) {
    journal.position = "seed " + std::to_string(seed);
    runSteps(Team(MPI_COMM_WORLD, journal), Random(seed), 10);
  }
  journal.position = "end";
  journal.write("", 0);
}

} // namespace

#ifdef _OPENMP
const bool onPlainMpich = false;
#else
const bool onPlainMpich = true;
#endif

uint64_t digestOf(const void *data, size_t bytes) {
  uint64_t digest = bytes;
  for (size_t at = 0; at < bytes; at += 8) {
    uint64_t word = 0;
    if (at + 8 <= bytes)
      std::memcpy(&word, static_cast<const char *>(data) + at, 8);
    else
      std::memcpy(&word, static_cast<const char *>(data) + at, bytes - at);
    digest += scramble(word + at * 0x9e3779b97f4a7c15);
  }
  return digest;
}

Journal::Journal(const std::string &path) : file(std::fopen(path.c_str(), "w")) {
  if (!file) {
    std::perror(path.c_str());
    std::exit(1);
  }
}

void Journal::write(const std::string &what, uint64_t value) {
  std::fprintf(file, "%s: %s %" PRIx64 "\n", position.c_str(), what.c_str(), value);
  std::fflush(file);
}

void Journal::require(bool holds, const char *what) {
  if (holds)
    return;
  std::fprintf(stderr, "%s: it is not so that %s\n", position.c_str(), what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

Team::Team(MPI_Comm comm, Journal &journal, bool isSecondGroup) : comm(comm), journal(journal) {
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &size);
  MPI_Comm_test_inter(comm, &isInter);
  peers = size;
  if (isInter)
    MPI_Comm_remote_size(comm, &peers);
  if (isInter && isSecondGroup)
    first = peers;
}

void runSteps(const Team &team, Random random, int steps) {
  std::vector<const Step *> urn;
  for (const Step &step : allSteps)
    if (!(step.needsIntra && team.isInter) && !(step.recurses && team.depth >= 3))
      urn.insert(urn.end(), step.weight, &step);

  const std::string outer = team.journal.position;
  for (int i = 0; i < steps; i++) {
    const Step &step = *urn[random.below(urn.size())];
    Random choices = random.split();
    if (!isChosen(step))
      continue;
    team.journal.position = outer + " / " + std::to_string(i) + " " + step.kind;
    team.journal.write("starts as rank", team.rank);
    step.run(team, choices);
  }
  team.journal.position = outer;
}

int main(int argc, char **argv) {
  if (argc < 4)
    return 2;
  chosenKinds.assign(argv + 4, argv + argc);
  MPI_Init(&argc, &argv);
#pragma omp parallel mpi
  runRank(argv[1], std::atoi(argv[2]), std::atoi(argv[3]));
  MPI_Finalize();
}
