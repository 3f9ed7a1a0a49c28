#pragma once

namespace weft {

void print_protocol_table();

} // namespace weft
