// What the preloaded build has in place of the OpenMP stubs.

#include "mpi/calls.h"

const bool weft::ranks::is_preloaded = true;
