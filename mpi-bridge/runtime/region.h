// The life of a region: one thread opens it over a claimed parent, each thread enters and leaves,
// and one thread closes it when all have left.
#pragma once

#include "runtime/parent.h"

namespace weft {

struct RegionRequest {
  Activation activation;
  MPI_Comm alias; // the handle that is to mean the team, or MPI_COMM_NULL
  bool uniform;
  const char *where;
};

class RegionObserver {
public:
  // On the member's thread.
  virtual void on_enter(Member &member) = 0;
  // For each member of the team, whether it has entered or not.
  virtual void on_close(Member &member) = 0;

protected:
  ~RegionObserver() = default;
};
// Set before the first region, if at all.
inline constinit RegionObserver *region_observer = nullptr;

// Collective over the parent.
void open_region(Parent &parent, int team_size, const RegionRequest &request);

// Does not make the member current. Unless `shared`, the calling thread becomes its one owner.
Member &enter_region(Parent &parent, int thread_num, Member *outer, bool shared);

// From then on, whichever thread polls may drive the member.
void leave_region(Member &member);

// Ends the job if a request is incomplete.
void close_region(Parent &parent);

// The member that the thread has left but still drives, and whether that had work left.
struct Lingering {
  const Member *member = nullptr;
  bool has_work = false;
};
inline WEFT_THREAD_LOCAL Lingering lingering;

} // namespace weft
