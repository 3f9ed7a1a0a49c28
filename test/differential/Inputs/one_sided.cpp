// A window has a counter, a word that one rank wins, a part that is only read, a part that is only
// added to, and a part for each origin to put into. So no epoch's result depends on timing.

#include "buffer.h"
#include <cstring>
#include <deque>

namespace {

enum Sync { Fence, PostStart, SharedLocks, ExclusiveLocks, LockAll };

class Window {
public:
  Window(const Team &team, Random &random)
      : team(team), mine(random.of(team.rank)), bases(team.size),
        partWords(16 + random.pick({0, 3 << 10, 100 << 10})) {
    const MPI_Aint bytes = wordOf(Puts + team.size) * 4;
    int flavour = random.below(4);
    unit = flavour == 0 ? 1 : random.pick({1, 4});
    if (flavour <= 1) {
      own.resize(bytes / 4);
      memory = own.data();
    }
    if (flavour == 0) {
      MPI_Win_create_dynamic(MPI_INFO_NULL, team.comm, &win);
      MPI_Win_attach(win, memory, bytes);
      MPI_Get_address(memory, &bases[team.rank]);
      MPI_Allgather(MPI_IN_PLACE, 1, MPI_AINT, bases.data(), 1, MPI_AINT, team.comm);
    } else if (flavour == 1) {
      MPI_Win_create(memory, bytes, unit, MPI_INFO_NULL, team.comm, &win);
    } else {
      auto allocate = flavour == 2 && sharesMemory() ? MPI_Win_allocate_shared : MPI_Win_allocate;
      allocate(bytes, unit, MPI_INFO_NULL, team.comm, &memory, &win);
    }
    team.journal.write("flavour", flavour);
    locally([&] {
      for (int i = 0; i < bytes / 4; i++)
        memory[i] = i < wordOf(Gets) ? 0 : mine.next();
    });
  }

  ~Window() { MPI_Win_free(&win); }

  void runEpoch(Sync sync) {
    team.journal.write("epoch", sync);
    MPI_Group all;
    MPI_Win_get_group(win, &all);
    if (sync == Fence) {
      MPI_Win_fence(0, win);
    } else if (sync == PostStart) {
      MPI_Win_post(all, 0, win);
      MPI_Win_start(all, 0, win);
    } else if (sync == LockAll) {
      MPI_Win_lock_all(0, win);
    }
    MPI_Group_free(&all);

    const bool locksEach = sync == SharedLocks || sync == ExclusiveLocks;
    for (int target : mine.permutation(team.size)) {
      if (locksEach)
        MPI_Win_lock(sync == SharedLocks ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, target, 0, win);
      access(target, sync >= SharedLocks);
      if (sync == ExclusiveLocks)
        incrementByHand(target);
      if (locksEach)
        MPI_Win_unlock(target, win);
    }

    if (sync == Fence) {
      MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    } else if (sync == PostStart) {
      MPI_Win_complete(win);
      MPI_Win_wait(win);
    } else if (sync == LockAll) {
      MPI_Win_unlock_all(win);
    }
    record();
  }

private:
  enum Part { Gets, Sums, Puts };
  enum Word { Counter, Prize, ByHand, Words };

  int wordOf(int part) const { return Words + part * partWords; }
  MPI_Aint at(int target, int word) const { return bases[target] + word * 4 / unit; }

  bool sharesMemory() const {
    MPI_Comm node;
    int size;
    MPI_Comm_split_type(team.comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &size);
    MPI_Comm_free(&node);
    return size == team.size;
  }

  template <class Action> void locally(Action action) {
    MPI_Barrier(team.comm);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, team.rank, 0, win);
    action();
    MPI_Win_unlock(team.rank, win);
    MPI_Barrier(team.comm);
  }

  void transfer(int target, Part part, bool withRequest) {
    // No shape takes more than 4 words for an element, nor starts more than 3 early.
    const int room = (partWords - 4) / 4, elements = mine.messageSize(room * 4) / 4;
    Signature signature(MPI_UNSIGNED,
                        elements > 0 && mine.oneIn(2) ? mine.between(1, elements) : 1);
    const int units = signature.unitsIn(elements * 4);
    Data &origin = origins.emplace_back(mine.split(), signature, units);
    Shape there(mine.split(), signature);
    const MPI_Aint start = at(target, wordOf(part == Puts ? Puts + team.rank : part) + 3);

    auto call = [&](auto plain, auto requestForm, auto... op) {
      if (withRequest)
        requestForm(ARGUMENTS(origin), target, start, units * there.count, there.type, op..., win,
                    &requests.emplace_back());
      else
        plain(ARGUMENTS(origin), target, start, units * there.count, there.type, op..., win);
    };
    if (part == Gets)
      call(MPI_Get, MPI_Rget);
    else if (part == Sums)
      call(MPI_Accumulate, MPI_Raccumulate, MPI_SUM);
    else if (mine.oneIn(2))
      call(MPI_Put, MPI_Rput);
    else if (mine.oneIn(2))
      call(MPI_Accumulate, MPI_Raccumulate, mine.pick({MPI_REPLACE, MPI_BXOR, MPI_PROD}));
    else {
      Data &old = origins.emplace_back(mine.split(), signature, units);
      MPI_Get_accumulate(ARGUMENTS(origin), ARGUMENTS(old), target, start, units * there.count,
                         there.type, mine.pick({MPI_REPLACE, MPI_SUM, MPI_NO_OP}), win);
    }
  }

  void access(int target, bool isPassive) {
    static const unsigned zero = 0, one = 1;
    for (Part part : {Gets, Sums, Sums, Puts})
      if (!mine.oneIn(3))
        transfer(target, part, isPassive && mine.oneIn(3));
    for (int left = mine.below(4); left > 0; left--)
      MPI_Fetch_and_op(&one, &fetched.emplace_back(), MPI_UNSIGNED, target, at(target, Counter),
                       MPI_SUM, win);
    MPI_Compare_and_swap(&one, &zero, &fetched.emplace_back(), MPI_UNSIGNED, target,
                         at(target, Prize), win);
    complete(requests, mine);
    requests.clear();
    if (isPassive && mine.oneIn(2))
      mine.pick({MPI_Win_flush, MPI_Win_flush_local})(target, win);
  }

  // Right only if the lock excludes the others.
  void incrementByHand(int target) {
    unsigned value;
    MPI_Get(&value, 1, MPI_UNSIGNED, target, at(target, ByHand), 1, MPI_UNSIGNED, win);
    MPI_Win_flush(target, win);
    value++;
    MPI_Put(&value, 1, MPI_UNSIGNED, target, at(target, ByHand), 1, MPI_UNSIGNED, win);
    MPI_Win_flush_local(target, win);
  }

  void record() {
    for (const Data &origin : origins)
      team.journal.write("origin", origin.buffer.digest());
    origins.clear();
    // Who drew which number varies, but not which numbers were drawn.
    uint64_t drawn = 0;
    for (unsigned value : fetched)
      drawn += scramble(value + 1);
    fetched.clear();
    MPI_Allreduce(MPI_IN_PLACE, &drawn, 1, MPI_UINT64_T, MPI_SUM, team.comm);
    team.journal.write("fetched", drawn);
    locally([&] {
      team.journal.write("words", digestOf(memory, Words * 4));
      for (int part = 0; part < Puts + team.size; part++)
        team.journal.write("part " + std::to_string(part),
                           digestOf(memory + wordOf(part), partWords * 4));
    });
  }

  const Team &team;
  Random mine;
  std::vector<MPI_Aint> bases;
  int partWords, unit;
  MPI_Win win;
  unsigned *memory = nullptr;
  std::vector<unsigned> own;
  std::deque<Data> origins;
  std::deque<unsigned> fetched;
  std::vector<MPI_Request> requests;
};

} // namespace

void accessWindow(const Team &team, Random random) {
  Window window(team, random);
  for (int left = random.between(1, 3); left > 0; left--)
    window.runEpoch(random.pick({Fence, PostStart, SharedLocks, ExclusiveLocks, LockAll}));
}
