// The shared streams carry bytes only, so wide text is converted on its way to them.

#pragma once

#include "image.h"

namespace weft::ranks {

void replace_wide_streams();
void bind_wide_output(Image &image);

} // namespace weft::ranks
