/* The cases; main.c says what each one's size means. A RankBody runs on every
   participant. The others run once per process and open their own regions. */

#ifndef BENCH_CASES_H
#define BENCH_CASES_H

#include "../harness/harness.h"

RankBody latency_case, floor_case, rate_case, matching_case, put_case;
RankBody barrier_case, allreduce_case, bcast_case, spmv_case, idle_case;
RankBody tasks_case, wake_case;

void region_case(long size);
void reduce_case(long size);
void memory_case(long size);
void halo_case(long threads);
void halo_count_case(long threads);

#endif
