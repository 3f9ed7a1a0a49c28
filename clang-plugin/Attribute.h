#ifndef WEFT_PLUGIN_ATTRIBUTE_H
#define WEFT_PLUGIN_ATTRIBUTE_H

namespace clang {
class Preprocessor;
}

namespace weft {

class Regions;

/// Supports the clause in [[omp::directive(...)]] and [[omp::sequence(...)]],
/// by moving the directives of such a list behind it, as pragmas.
void handleOpenMPAttributes(clang::Preprocessor &PP, Regions &Marked);

} // namespace weft

#endif
