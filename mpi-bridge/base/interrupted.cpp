#include "base/interrupted.h"

#include <algorithm>
#include <string_view>

namespace weft {

Interrupted interrupted_code([[maybe_unused]] const ucontext_t &context) {
#if defined(__x86_64__)
  using namespace std::string_view_literals;
  // The pages beside the address may not be mapped.
  const auto around = [](std::uintptr_t address, std::uintptr_t before, std::uintptr_t after) {
    constexpr std::uintptr_t page = 4096;
    before = std::min(before, address % page);
    return std::string_view(reinterpret_cast<const char *>(address - before),
                            before + std::min(after, page - address % page));
  };
  const auto digest = [](const void *bytes, std::size_t size) {
    return std::hash<std::string_view>{}({static_cast<const char *>(bytes), size});
  };
  const auto &[registers, vectors, reserved] = context.uc_mcontext;
  const std::string_view code = around(registers[REG_RIP], 8, 0);
  const std::string_view frame = around(registers[REG_RSP], 128, 256);
  return {static_cast<std::uintptr_t>(registers[REG_RIP]),
          digest(registers, REG_RIP * sizeof *registers) ^ digest(frame.data(), frame.size()) ^
              digest(vectors->_xmm, sizeof vectors->_xmm),
          code.ends_with("\x0f\x05") && registers[REG_RCX] == registers[REG_RIP],
          // pause, mfence, and the locked `or` to the stack that is GCC's fence.
          code.ends_with("\xf3\x90") || code.ends_with("\x0f\xae\xf0") ||
              code.ends_with("\xf0\x48\x83\x0c\x24\x00"sv)};
#else
  return {};
#endif
}

} // namespace weft
