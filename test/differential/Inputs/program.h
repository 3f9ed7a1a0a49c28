// A random MPI program is a tree of steps. Each writes what it observed to its
// rank's journal, and only what the standard determines.

#pragma once

#include "random.h"
#include <cstdio>
#include <mpi.h>
#include <string>

// Whether this is the reference, which must step round the faults of MPICH 5.0.
extern const bool onPlainMpich;

uint64_t digestOf(const void *data, size_t bytes);

class Journal {
public:
  explicit Journal(const std::string &path);
  ~Journal() { std::fclose(file); }

  void write(const std::string &what, uint64_t value);
  void write(const std::string &what, const std::vector<int> &values) {
    write(what, digestOf(values.data(), values.size() * sizeof(int)));
  }
  // Ends the job unless something holds that needs no comparison.
  void require(bool holds, const char *what);

  // The seed and the steps that lead here.
  std::string position;

private:
  FILE *file;
};

// A rank's view of a communicator. Members are numbered through both groups of
// an intercommunicator, and `first` is the number of the local group's rank 0.
struct Team {
  Team(MPI_Comm comm, Journal &journal, bool isSecondGroup = false);

  int self() const { return first + rank; }
  int members() const { return isInter ? size + peers : size; }
  int firstPeer() const { return isInter && first == 0 ? size : 0; }
  bool isPeer(int member) const { return member >= firstPeer() && member < firstPeer() + peers; }

  MPI_Comm comm;
  Journal &journal;
  int rank, size, peers, isInter, first = 0;
  int depth = 0;
};

// All members pass the same generator.
void runSteps(const Team &team, Random random, int steps);

void sendInOrder(const Team &team, Random random);
void sendOutOfOrder(const Team &team, Random random);
void sendToWildcards(const Team &team, Random random);
void sendAndReceive(const Team &team, Random random);
void sendPartitions(const Team &team, Random random);
void runCollectives(const Team &team, Random random);
void runNeighbourCollectives(const Team &team, Random random, const std::vector<int> &sources,
                             const std::vector<int> &destinations);
void deriveCommunicator(const Team &team, Random random);
void deriveTopology(const Team &team, Random random);
void deriveIntercommunicator(const Team &team, Random random);
void accessWindow(const Team &team, Random random);

// Completes all requests with some member of the Wait and Test families.
std::vector<MPI_Status> complete(std::vector<MPI_Request> &requests, Random &random);
