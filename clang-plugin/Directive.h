// Finds the mpi clause among the tokens of an OpenMP directive. Everything else
// in the directive is left for Clang to parse and to diagnose.

#ifndef WEFT_PLUGIN_DIRECTIVE_H
#define WEFT_PLUGIN_DIRECTIVE_H

#include "clang/Lex/Token.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include <optional>

namespace clang {
class Preprocessor;
}

namespace weft {

using TokenRange = llvm::ArrayRef<clang::Token>;
using TokenList = llvm::SmallVector<clang::Token, 32>;

struct MPIClause {
  bool Uniform = false;
  /// The expression between its parentheses, or empty for MPI_COMM_WORLD.
  TokenList Parent;
};

struct Directive {
  /// What follows `omp`, less the mpi clause.
  TokenList Tokens;
  /// Absent if there is none, or if an error was reported. If present, Tokens
  /// starts with `parallel`.
  std::optional<MPIClause> Clause;
};

Directive parseDirective(clang::Preprocessor &PP, TokenRange Tokens);

/// Whether the token is this identifier or keyword.
bool isWord(const clang::Token &Tok, llvm::StringRef Word);

/// The leading word of Tokens with its parenthesized argument, if it has one.
/// An argument that is not closed runs to the end.
TokenRange firstItem(TokenRange Tokens);

/// Whether each (, [ and { is closed by its own kind.
bool isBalanced(TokenRange Tokens);

/// Whether the tokens are safe to put in parentheses: in C, Clang never gets
/// past `(::`.
bool mayStartExpression(const clang::Preprocessor &PP, TokenRange Tokens);

} // namespace weft

#endif
