// What the plugin does inside clangd and clang-tidy. They would find fault with
// the code that the clause is lowered to, and have no use for it.

#ifndef WEFT_PLUGIN_TOOLS_H
#define WEFT_PLUGIN_TOOLS_H

#include "Lowering.h"

namespace weft {

bool runsInTool();
bool runsInClangd();

/// weftcc turns OpenMP on by itself, so the tool's command may not show it.
void turnOnOpenMP(clang::Preprocessor &PP, clang::LangOptions &Language);

/// Appends a standard directive that uses all that this one uses.
void writeDirectiveForTool(TokenWriter &Out, const Directive &D,
                           clang::SourceRange Range);

} // namespace weft

#endif
