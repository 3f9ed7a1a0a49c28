#include "Pragma.h"
#include "Tools.h"
#include "clang/Basic/DiagnosticParse.h"
#include "clang/Lex/Pragma.h"
#include "clang/Lex/Preprocessor.h"

using namespace clang;

namespace weft {
namespace {

/// For a directive without the clause, does just what Clang's handler does.
class OpenMPPragmaHandler : public PragmaHandler {
public:
  explicit OpenMPPragmaHandler(Regions &Marked)
      : PragmaHandler("omp"), Marked(Marked) {}

  void HandlePragma(Preprocessor &PP, PragmaIntroducer Introducer,
                    Token &Omp) override {
    TokenList Tokens;
    SourceLocation End = readLine(PP, Tokens);
    Directive D = parseDirective(PP, Tokens);
    if (!PP.getLangOpts().OpenMP) {
      warnOnceThatOpenMPIsOff(PP.getDiagnostics(), Omp.getLocation());
      return;
    }
    TokenWriter Out(PP, Omp.getLocation());
    if (runsInTool())
      writeDirectiveForTool(Out, D, {Introducer.Loc, End});
    else
      writeDirective(Out, Marked, D, {Introducer.Loc, End});
    // clangd insists that the tokens it is shown are in the source's order.
    Out.enter(/*ExpandMacros=*/true,
              /*SeenBefore=*/runsInTool() && D.Clause.has_value());
  }

private:
  static SourceLocation readLine(Preprocessor &PP, TokenList &Tokens) {
    bool InInnerDirective = false;
    Token Tok;
    for (PP.Lex(Tok); !Tok.isOneOf(tok::eod, tok::eof); PP.Lex(Tok)) {
      if (Tok.is(tok::annot_pragma_openmp)) {
        PP.Diag(Tok, diag::err_omp_unexpected_directive) << 0;
        InInnerDirective = true;
      } else if (Tok.is(tok::annot_pragma_openmp_end)) {
        InInnerDirective = false;
      } else if (!InInnerDirective) {
        Tokens.push_back(Tok);
      }
    }
    return Tok.getLocation();
  }

  static void warnOnceThatOpenMPIsOff(DiagnosticsEngine &Diags,
                                      SourceLocation Loc) {
    if (Diags.isIgnored(diag::warn_pragma_omp_ignored, Loc))
      return;
    Diags.Report(Loc, diag::warn_pragma_omp_ignored);
    Diags.setSeverity(diag::warn_pragma_omp_ignored, diag::Severity::Ignored,
                      SourceLocation());
  }

  Regions &Marked;
};

} // namespace

std::unique_ptr<PragmaHandler> handleOpenMPPragmas(Preprocessor &PP,
                                                   Regions &Marked) {
  auto Handler = std::make_unique<OpenMPPragmaHandler>(Marked);
  // Handlers are removed by name, so this removes the parser's.
  PP.RemovePragmaHandler(Handler.get());
  PP.AddPragmaHandler(Handler.get());
  return Handler;
}

} // namespace weft
