// Runs the members of a team on fewer kernel threads than it has members.
//
// A member is one of libomp's threads. Whenever it waits, it may suspend: its
// registers are saved, and the kernel thread under it, its carrier, takes up
// another member together with that one's thread pointer. A resident normally
// stays on its own kernel thread, and carries guests while it waits. A guest's
// own kernel thread sleeps until the guest is dismissed.
//
// A member that blocks outside OpenMP keeps its carrier. The library then finds
// that others starve, and carries them, residents too, on threads of its own.

#ifndef KMP_CREW_H
#define KMP_CREW_H

#include "kmp.h"

#pragma GCC visibility push(hidden)

// For any thread. See kmp_lending.h.
kmp_crew *__kmp_crew_create(kmp_lending_demand_t *demand);
kmp_lending_turn_t __kmp_crew_carry(kmp_crew *crew);
int __kmp_crew_has_starving_member(kmp_crew *crew);

// For the primary thread, before the fork and after the join. Returns false if
// the team can have no crew.
bool __kmp_crew_start_team(kmp_info_t *primary, kmp_crew *crew, int guests);
void __kmp_crew_end_team(kmp_info_t *primary, kmp_crew *crew);
// Between teams: sends all members but `primary` back to their own threads.
void __kmp_crew_disband(kmp_crew *crew, const kmp_info_t *primary);

// For a worker, before its user code. `crew` may be null.
void __kmp_crew_enter_team(kmp_info_t *worker, kmp_crew *crew, bool is_guest);
// For a thread that runs on its own kernel thread, or has ended.
void __kmp_crew_forget(kmp_info_t *thread);
bool __kmp_crew_is_running(const kmp_info_t *thread);

// For a member that waits. Unless `watched` is null, it has nothing to do while
// that word has the value `seen`, but for tasks.
kmp_lending_turn_t __kmp_crew_give_way(kmp_info_t *thread,
                                       const uint32_t *watched, uint32_t seen);

#pragma GCC visibility pop

#endif
