// Collectives that are in flight together, each in a random form, and the memory they use.

#pragma once

#include "buffer.h"
#include <deque>
#include <functional>

// The blocks of a v or w collective: in random order, with gaps.
struct Blocks {
  Blocks(Random random, const Shape &shape, const std::vector<int> &unitsOfEach) {
    // One more, so that the arrays of a rank without neighbours are not null.
    size_t size = unitsOfEach.size() + 1;
    counts.resize(size), offsets.resize(size), byteOffsets.resize(size), addresses.resize(size);
    types.assign(size, shape.type);
    for (int i : random.permutation(size - 1)) {
      counts[i] = unitsOfEach[i] * shape.count;
      offsets[i] = units * shape.count;
      addresses[i] = byteOffsets[i] = units * shape.extent;
      units += unitsOfEach[i] + random.below(2);
    }
  }

  std::vector<int> counts, offsets, byteOffsets;
  std::vector<MPI_Aint> addresses;
  std::vector<MPI_Datatype> types;
  int units = 0;
};

class Batch {
public:
  // Only what all members do alike may draw from `shared`.
  Batch(const Team &team, Random random)
      : team(team), shared(random.split()), mine(random.of(team.self())) {}

  const Shape &shape(const Signature &signature) {
    return shapes.emplace_back(mine.split(), signature);
  }
  const Shape &shape(MPI_Datatype predefined) { return shapes.emplace_back(predefined, 1); }
  const Blocks &blocks(const Shape &shape, const std::vector<int> &units) {
    return tables.emplace_back(mine.split(), shape, units);
  }
  // A buffer whose whole content is determined afterwards, unless `checked` is off.
  char *buffer(const Shape &shape, int units, bool checked = true) {
    Buffer &made = buffers.emplace_back(mine.split(), shape, units);
    if (checked)
      results.emplace_back([&made] { return made.digest(); });
    return made.data();
  }

  template <class Blocking, class Nonblocking, class Persistent, class... Arguments>
  void call(const char *name, Blocking blocking, Nonblocking nonblocking, Persistent persistent,
            Arguments... arguments) {
    int form = shared.below(4);
    names += std::string(form == 2 ? "I" : form == 3 ? "persistent " : "") + name + ", ";
    team.journal.write("calls " + names, 0);
    // The form changes no result, and MPICH's other forms can hang or fail.
    if (form < 2 || (form == 2 && onPlainMpich)) {
      blocking(arguments..., team.comm);
    } else if (form == 2) {
      nonblocking(arguments..., team.comm, &requests.emplace_back());
    } else if (onPlainMpich) {
      starts.emplace_back([=, this] { blocking(arguments..., team.comm); });
    } else {
      MPI_Request request;
      persistent(arguments..., team.comm, MPI_INFO_NULL, &request);
      persistents.push_back(request);
      starts.emplace_back([request]() mutable { MPI_Start(&request); });
    }
  }

  void finish() {
    requests.insert(requests.end(), persistents.begin(), persistents.end());
    for (int round = 0; round < (starts.empty() ? 1 : 2); round++) {
      if (round > 0) {
        requests = persistents;
        for (Buffer &buffer : buffers)
          buffer.refill();
      }
      for (auto &start : starts)
        start();
      complete(requests, mine);
      for (auto &result : results)
        team.journal.write(names + "round " + std::to_string(round), result());
    }
    for (MPI_Request &request : persistents)
      MPI_Request_free(&request);
  }

  const Team &team;
  Random shared, mine;
  std::vector<std::function<uint64_t()>> results;

private:
  std::string names;
  std::deque<Shape> shapes;
  std::deque<Buffer> buffers;
  std::deque<Blocks> tables;
  std::vector<MPI_Request> requests, persistents;
  std::vector<std::function<void()>> starts;
};

#define COLLECTIVE(batch, Name, name, ...)                                                         \
  (batch).call(#name, MPI_##Name, MPI_I##name, MPI_##Name##_init __VA_OPT__(, ) __VA_ARGS__)
