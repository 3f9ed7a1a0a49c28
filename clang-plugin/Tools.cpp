#include "Tools.h"
#include "clang/Basic/Version.h"
#include "clang/Lex/Preprocessor.h"
#include <cerrno>
#include <cstdlib>

using namespace clang;

/// The static analyzer opens each plugin of a command, and warns without this.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" const char clang_analyzerAPIVersionString[] = CLANG_VERSION_STRING;

namespace weft {

bool runsInClangd() {
  return StringRef(program_invocation_short_name).starts_with("clangd");
}

bool runsInTool() {
  return runsInClangd() ||
         StringRef(program_invocation_short_name).starts_with("clang-tidy");
}

/// A program that the tool starts could not load the plugin.
[[gnu::constructor]] static void stopPreloading() {
  if (runsInTool())
    unsetenv("LD_PRELOAD");
}

void turnOnOpenMP(Preprocessor &PP, LangOptions &Language) {
  if (Language.OpenMP && !Language.OpenMPSimd)
    return;
  Language.OpenMP = 51;
  Language.OpenMPSimd = false;
  PP.setPredefines("#define _OPENMP 202011\n" + PP.getPredefines());
}

/// The parent goes into an if clause, which alone the static analyzer reads.
/// Where there is one already, it goes into num_threads.
void writeDirectiveForTool(TokenWriter &Out, const Directive &D,
                           SourceRange Range) {
  Out.add(tok::annot_pragma_openmp, Range.getBegin());
  TokenRange Parent = D.Clause ? TokenRange(D.Clause->Parent) : TokenRange();
  const bool HasIf = llvm::any_of(
      D.Tokens, [](const Token &Tok) { return Tok.is(tok::kw_if); });
  for (TokenRange Rest = D.Tokens; !Rest.empty();) {
    TokenRange Item = firstItem(Rest);
    Rest = Rest.drop_front(Item.size());
    if (HasIf && !Parent.empty() && isWord(Item[0], "num_threads"))
      Out << Item.take_front() << "(" << std::exchange(Parent, {}) << "+"
          << Item.drop_front() << ")";
    else
      Out << Item;
  }
  if (!Parent.empty() && HasIf)
    Out << "num_threads" << Parent;
  else if (!Parent.empty())
    Out << "if (parallel:" << Parent << "!= 0)";
  Out.add(tok::annot_pragma_openmp_end, Range.getEnd());
}

} // namespace weft
