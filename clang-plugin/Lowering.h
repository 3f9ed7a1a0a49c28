// Turns a directive with the mpi clause into tokens that stock Clang parses:
//
//   #pragma omp parallel mpi(P) if(C) CLAUSES
//   BODY
//
// becomes
//
//   for (MPI_Comm parent = (P), once = 1; once; once = 0)
//   #pragma omp parallel if((C) ? (push(parent), 1) : (push(parent), 0))
//   CLAUSES if (<side effect>) {} else BODY
//
// P is evaluated before everything else and `push` after everything else, for
// Clang evaluates the if clause last. So a parallel region inside one of the
// expressions can take neither the mark nor the team's num_threads. The side
// effect keeps the optimizer from deleting the fork that the mark is meant for.

#ifndef WEFT_PLUGIN_LOWERING_H
#define WEFT_PLUGIN_LOWERING_H

#include "Directive.h"

namespace weft {

class Regions;

/// Collects tokens for the parser, the user's and generated ones.
class TokenWriter {
public:
  /// Generated tokens appear as the expansion of a macro at Loc.
  TokenWriter(clang::Preprocessor &PP, clang::SourceLocation Loc)
      : PP(PP), Loc(Loc) {}

  TokenWriter &operator<<(TokenRange Range);
  TokenWriter &operator<<(llvm::StringRef Code);
  /// Appends a token with an existing location.
  clang::Token &add(clang::tok::TokenKind Kind, clang::SourceLocation At);
  /// Makes the tokens the next that the preprocessor returns.
  void enter(bool ExpandMacros, bool SeenBefore);

  clang::Preprocessor &PP;
  const clang::SourceLocation Loc;
  TokenList Tokens;
};

/// Appends the directive, which spans Range, lowered if it has the clause.
void writeDirective(TokenWriter &Out, Regions &Marked, const Directive &D,
                    clang::SourceRange Range);

} // namespace weft

#endif
