// Notices processes that disagree about their regions: one finalizes while the others wait to
// enter, or a `uniform` promise is broken after it was checked. Nothing is sent until a rank has
// waited long; its process then asks others, and the one that sees the contradiction ends the job.
#pragma once

#include "runtime/parent.h"

namespace weft {

// Before the first message can arrive.
void start_entry_checks();

// Called now and then while a rank over this parent waits.
void question_entry(Parent &parent);

// At MPI_Finalize: compares the whole history of each parent with the next process.
void begin_final_entry_checks();

} // namespace weft
