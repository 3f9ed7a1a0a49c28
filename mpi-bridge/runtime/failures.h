// Says which rank has crashed or called exit, where the system and the launcher know only
// processes.
#pragma once

namespace weft {

class Member;

// Before the first region. Only the first call counts.
void watch_for_failed_ranks();

// On the first thread of a rank that is a process.
void watch_process_of(const Member &rank);

// Lets the calling thread report that its own stack has overflowed.
void provide_signal_stack();

} // namespace weft
