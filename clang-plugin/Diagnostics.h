#ifndef WEFT_PLUGIN_DIAGNOSTICS_H
#define WEFT_PLUGIN_DIAGNOSTICS_H

#include "clang/Basic/Diagnostic.h"

namespace weft {

template <unsigned N>
clang::DiagnosticBuilder reportError(clang::DiagnosticsEngine &Diags,
                                     clang::SourceLocation Loc,
                                     const char (&Format)[N]) {
  return Diags.Report(
      Loc, Diags.getCustomDiagID(clang::DiagnosticsEngine::Error, Format));
}

} // namespace weft

#endif
