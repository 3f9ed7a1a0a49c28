// What MPI keeps once for each process. Under --ranks-as-threads each rank runs a program of its
// own, and so has its own.
#pragma once

#include "base/process.h"
#include "comm/attributes.h"
#include "host/error_table.h"

#include <map>

namespace weft {

class Comm;

// Any thread may use it; the tables only under `lock`.
struct Program {
  std::mutex joining; // held by a thread that comes to act as the rank
  std::atomic<Stage> stage = Stage::BeforeInit;
  std::atomic<bool> is_failing = false; // it has said why it ends the job
  // Written before `stage` is Running.
  int thread_level = MPI_THREAD_SINGLE;
  pthread_t main_thread = 0;
  // For the barriers of MPI_Init and MPI_Finalize, which no call of the program's may meet.
  std::shared_ptr<Comm> final_comm;
  std::atomic<pid_t> process_id = 0;            // from its first MPI call on
  std::atomic<char ***> environment = &environ; // a rank that shares has its own C library

  ObjectLock lock;
  host::ErrorTable errors;
  // Of the predefined datatypes.
  std::map<MPI_Datatype, Attributes> type_attributes;
  std::map<MPI_Datatype, std::string> type_names;
};

// Null unless the calling thread acts for a rank that stands for a process.
Program *own_program();

// What getenv gives the calling thread's own code.
const char *getenv_for_caller(const char *name);

// What MPI_Error_string gives the calling thread.
std::string error_text_for_caller(int code);

} // namespace weft
