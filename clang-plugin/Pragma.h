#ifndef WEFT_PLUGIN_PRAGMA_H
#define WEFT_PLUGIN_PRAGMA_H

#include <memory>

namespace clang {
class PragmaHandler;
class Preprocessor;
} // namespace clang

namespace weft {

class Regions;

/// Takes over `#pragma omp` from the parser, which must exist already. The
/// parser unregisters the handler, which must therefore outlive it.
std::unique_ptr<clang::PragmaHandler>
handleOpenMPPragmas(clang::Preprocessor &PP, Regions &Marked);

} // namespace weft

#endif
