#include "Directive.h"
#include "Diagnostics.h"
#include "clang/Lex/Preprocessor.h"

using namespace clang;

namespace weft {

bool isWord(const Token &Tok, StringRef Word) {
  return !Tok.isAnnotation() && Tok.getIdentifierInfo() &&
         Tok.getIdentifierInfo()->getName() == Word;
}

TokenRange firstItem(TokenRange Tokens) {
  if (Tokens.size() < 2 || Tokens[1].isNot(tok::l_paren))
    return Tokens.take_front();
  unsigned Depth = 0;
  for (size_t I = 1; I < Tokens.size(); ++I) {
    if (Tokens[I].is(tok::l_paren))
      ++Depth;
    else if (Tokens[I].is(tok::r_paren) && --Depth == 0)
      return Tokens.take_front(I + 1);
  }
  return Tokens;
}

/// The first bracket that has no partner, or null.
static const Token *findUnmatched(TokenRange Tokens) {
  SmallVector<std::pair<const Token *, tok::TokenKind>> Open;
  for (const Token &Tok : Tokens) {
    if (Tok.is(tok::l_paren))
      Open.emplace_back(&Tok, tok::r_paren);
    else if (Tok.is(tok::l_square))
      Open.emplace_back(&Tok, tok::r_square);
    else if (Tok.is(tok::l_brace))
      Open.emplace_back(&Tok, tok::r_brace);
    else if (!Tok.isOneOf(tok::r_paren, tok::r_square, tok::r_brace))
      continue;
    else if (Open.empty())
      return &Tok;
    else if (auto [Opener, Closer] = Open.pop_back_val(); Tok.isNot(Closer))
      return Closer == tok::r_paren ? &Tok : Opener;
  }
  return Open.empty() ? nullptr : Open.back().first;
}

bool isBalanced(TokenRange Tokens) { return !findUnmatched(Tokens); }

bool mayStartExpression(const Preprocessor &PP, TokenRange Tokens) {
  return !Tokens.empty() &&
         (PP.getLangOpts().CPlusPlus || Tokens.front().isNot(tok::coloncolon));
}

static std::optional<MPIClause> parseClause(Preprocessor &PP, TokenRange Item) {
  DiagnosticsEngine &Diags = PP.getDiagnostics();
  MPIClause Clause;
  if (Item.size() == 1)
    return Clause;
  if (const Token *Bracket = findUnmatched(Item)) {
    reportError(Diags, Bracket->getLocation(),
                "unmatched %0 in the 'mpi' clause")
        << Bracket->getKind();
    return std::nullopt;
  }

  TokenRange Argument = Item.drop_front(2).drop_back();
  if (Argument.size() >= 2 && Argument[0].is(tok::identifier) &&
      Argument[1].is(tok::colon)) {
    if (!isWord(Argument[0], "uniform")) {
      reportError(Diags, Argument[0].getLocation(),
                  "unknown modifier %0 in the 'mpi' clause; expected 'uniform'")
          << Argument[0].getIdentifierInfo();
      return std::nullopt;
    }
    Clause.Uniform = true;
    Argument = Argument.drop_front(2);
  }
  if (!mayStartExpression(PP, Argument)) {
    reportError(Diags, Argument.begin()->getLocation(),
                "expected a communicator in the 'mpi' clause");
    return std::nullopt;
  }
  Clause.Parent.push_back(Item[1]);
  llvm::append_range(Clause.Parent, Argument);
  Clause.Parent.push_back(Item.back());
  return Clause;
}

/// Clang would drop a clause in a variant with no more than a warning.
static void rejectClauseInVariants(Preprocessor &PP, TokenRange Tokens) {
  int Depth = 0;
  for (const Token &Tok : Tokens) {
    Depth += Tok.isOneOf(tok::l_paren, tok::l_brace);
    Depth -= Tok.isOneOf(tok::r_paren, tok::r_brace);
    if (Depth == 1 && isWord(Tok, "mpi"))
      reportError(PP.getDiagnostics(), Tok.getLocation(),
                  "the 'mpi' clause is not supported in a metadirective");
  }
}

static bool mayHaveClause(Preprocessor &PP, TokenRange Tokens,
                          SourceLocation ClauseLoc) {
  DiagnosticsEngine &Diags = PP.getDiagnostics();
  if (!PP.getLangOpts().OpenMP || PP.getLangOpts().OpenMPSimd) {
    reportError(Diags, ClauseLoc, "the 'mpi' clause needs -fopenmp");
    return false;
  }
  if (isWord(Tokens.front(), "parallel"))
    return true;
  bool ForksTeam = llvm::any_of(Tokens, [](const Token &Tok) {
    return isWord(Tok, "parallel") || isWord(Tok, "teams");
  });
  reportError(Diags, ClauseLoc,
              "the 'mpi' clause needs a directive that starts with 'parallel'"
              "%select{; '%1' forks no team|, not with '%1'}0")
      << ForksTeam << PP.getSpelling(Tokens.front());
  return false;
}

static Token respell(Preprocessor &PP, Token Tok, StringRef Word) {
  Tok.clearFlag(Token::NeedsCleaning);
  Tok.setIdentifierInfo(PP.getIdentifierInfo(Word));
  PP.CreateString(Word, Tok, Tok.getLocation(), Tok.getLocation());
  return Tok;
}

/// Clang 19 accepts `parallel masked taskloop` but generates no code for it.
/// Without a filter, `master` means the same.
static void replaceMaskedTaskloop(Preprocessor &PP, TokenList &Tokens) {
  if (Tokens.size() < 3 || !isWord(Tokens[1], "masked") ||
      !isWord(Tokens[2], "taskloop"))
    return;
  for (TokenRange Rest = Tokens; !Rest.empty();
       Rest = Rest.drop_front(firstItem(Rest).size()))
    if (isWord(Rest.front(), "filter")) {
      reportError(PP.getDiagnostics(), Rest.front().getLocation(),
                  "Clang 19 cannot compile 'parallel masked taskloop' with a "
                  "filter; nest 'masked' and 'taskloop' in the region");
      return;
    }
  Tokens[1] = respell(PP, Tokens[1], "master");
}

Directive parseDirective(Preprocessor &PP, TokenRange Tokens) {
  Directive Result;
  if (!Tokens.empty() && isWord(Tokens.front(), "metadirective"))
    rejectClauseInVariants(PP, Tokens);

  SourceLocation ClauseLoc;
  for (TokenRange Rest = Tokens; !Rest.empty();) {
    TokenRange Item = firstItem(Rest);
    Rest = Rest.drop_front(Item.size());
    if (!isWord(Item.front(), "mpi")) {
      llvm::append_range(Result.Tokens, Item);
      continue;
    }

    // One of the commas around the clause goes with it.
    if (!Result.Tokens.empty() && Result.Tokens.back().is(tok::comma))
      Result.Tokens.pop_back();
    if (!Rest.empty() && Rest.front().is(tok::comma))
      Rest = Rest.drop_front();

    if (Item.begin() == Tokens.begin() &&
        (Rest.empty() || !isWord(Rest.front(), "parallel"))) {
      Result.Tokens.push_back(respell(PP, Item.front(), "parallel"));
    }

    if (ClauseLoc.isValid()) {
      reportError(PP.getDiagnostics(), Item.front().getLocation(),
                  "a directive cannot contain more than one 'mpi' clause");
      continue;
    }
    ClauseLoc = Item.front().getLocation();
    Result.Clause = parseClause(PP, Item);
  }

  if (Result.Clause &&
      (Result.Tokens.empty() || !mayHaveClause(PP, Result.Tokens, ClauseLoc)))
    Result.Clause.reset();
  if (Result.Clause)
    replaceMaskedTaskloop(PP, Result.Tokens);
  return Result;
}

} // namespace weft
