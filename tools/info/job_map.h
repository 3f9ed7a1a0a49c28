// What weftrun, libomp and the bridge would make of a job on this machine.
#pragma once

namespace weft {

void print_machine();

// With 0 threads, each process gets as many as weftrun would give it.
void print_job_map(int processes, int threads);

} // namespace weft
