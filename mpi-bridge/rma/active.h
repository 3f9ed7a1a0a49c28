// Synchronisation in which the target takes part. The modes are the user's checked assertions.
#pragma once

#include "rma/window.h"

namespace weft::rma {

void fence(Window &window, int modes);

void post(Window &window, const Group &origins);
// Returns when all targets have posted.
void start(Window &window, const Group &targets);
void complete(Window &window);
// Ends the epoch of post() if all its origins have completed.
bool try_end_exposure(Window &window);

} // namespace weft::rma
