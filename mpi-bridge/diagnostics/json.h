// Text as JSON needs it.
#pragma once

#include <string>
#include <string_view>

namespace weft {

// With its quotes. A byte that is not part of valid UTF-8 becomes U+FFFD.
std::string json_string(std::string_view text);

// With three decimals and a point, whatever the program's locale.
std::string json_thousandths(long long thousandths);

} // namespace weft
