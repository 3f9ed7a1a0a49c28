#include "Lowering.h"
#include "Regions.h"
#include "clang/Basic/DiagnosticParse.h"
#include "clang/Lex/Preprocessor.h"
#include <mpi.h>

using namespace clang;

namespace weft {

TokenWriter &TokenWriter::operator<<(TokenRange Range) {
  llvm::append_range(Tokens, Range);
  return *this;
}

TokenWriter &TokenWriter::operator<<(StringRef Code) {
  SourceManager &SM = PP.getSourceManager();
  Token Tok;
  Tok.startToken();
  PP.CreateString(Code, Tok);
  const char *Text = SM.getCharacterData(Tok.getLocation());
  Lexer Raw(Tok.getLocation(), PP.getLangOpts(), Text, Text,
            Text + Code.size());
  SourceLocation Expansion =
      SM.createExpansionLoc(Tok.getLocation(), Loc, Loc, Code.size());
  for (Raw.LexFromRawLexer(Tok); Tok.isNot(tok::eof);
       Raw.LexFromRawLexer(Tok)) {
    if (Tok.is(tok::raw_identifier))
      PP.LookUpIdentifierInfo(Tok);
    Tok.setFlag(Token::DisableExpand);
    Tok.clearFlag(Token::StartOfLine);
    Tok.setLocation(Expansion.getLocWithOffset(
        SM.getCharacterData(Tok.getLocation()) - Text));
    Tokens.push_back(Tok);
  }
  return *this;
}

Token &TokenWriter::add(tok::TokenKind Kind, SourceLocation At) {
  Token &Tok = Tokens.emplace_back();
  Tok.startToken();
  Tok.setKind(Kind);
  Tok.setLocation(At);
  if (Tok.isAnnotation())
    Tok.setAnnotationEndLoc(At);
  return Tok;
}

void TokenWriter::enter(bool ExpandMacros, bool SeenBefore) {
  auto Copy = std::make_unique<Token[]>(Tokens.size());
  llvm::copy(Tokens, Copy.get());
  PP.EnterTokenStream(std::move(Copy), Tokens.size(), !ExpandMacros,
                      SeenBefore);
}

namespace {

/// A directive that starts with `parallel`, cut around its condition.
struct ParallelDirective {
  ParallelDirective(const Preprocessor &PP, TokenRange Tokens);

  /// Clang evaluates such a condition ahead, among the other clauses' values
  /// and in their order.
  bool conditionIsShared() const {
    return !HasModifier && !Condition.empty() &&
           llvm::any_of(Name, [](const Token &Tok) {
             return isWord(Tok, "simd") || isWord(Tok, "taskloop");
           });
  }

  TokenRange Name;
  /// The expression in the if clause that governs the fork, or empty.
  TokenRange Condition;
  bool HasModifier = false;
  TokenList OtherClauses;
};

ParallelDirective::ParallelDirective(const Preprocessor &PP,
                                     TokenRange Tokens) {
  static constexpr StringRef Constructs[] = {
      "for", "loop", "masked", "master", "sections", "simd", "taskloop"};
  TokenRange Rest = Tokens.drop_front().drop_while([](const Token &Tok) {
    return llvm::any_of(Constructs,
                        [&](StringRef Word) { return isWord(Tok, Word); });
  });
  Name = Tokens.drop_back(Rest.size());

  while (!Rest.empty()) {
    TokenRange Item = firstItem(Rest);
    Rest = Rest.drop_front(Item.size());
    if (Condition.empty() && Item.front().is(tok::kw_if) && Item.size() > 3 &&
        isBalanced(Item)) {
      TokenRange Argument = Item.drop_front(2).drop_back();
      HasModifier = Argument.size() > 1 && Argument[1].is(tok::colon);
      TokenRange Value = Argument.drop_front(HasModifier ? 2 : 0);
      if ((!HasModifier || isWord(Argument[0], "parallel")) &&
          mayStartExpression(PP, Value)) {
        Condition = Value;
        if (!Rest.empty() && Rest.front().is(tok::comma))
          Rest = Rest.drop_front();
        continue;
      }
    }
    llvm::append_range(OtherClauses, Item);
  }
}

class ClauseWriter {
public:
  ClauseWriter(TokenWriter &Out, Regions &Marked, const MPIClause &Clause)
      : Out(Out), Marked(Marked), Clause(Clause) {}

  void writeParentDeclaration();
  void writeIfClause(const ParallelDirective &Parallel);

private:
  void writeName(IdentifierInfo *Name, SourceLocation At) {
    Out.add(tok::identifier, At).setIdentifierInfo(Name);
  }
  void writePush(StringRef Value);
  std::string sourceLineLiteral() const;

  TokenWriter &Out;
  Regions &Marked;
  const MPIClause &Clause;
  IdentifierInfo *Parent = nullptr;
};

void ClauseWriter::writeParentDeclaration() {
  Preprocessor &PP = Out.PP;
  std::string Name = Marked.newParentName();
  Parent = PP.getIdentifierInfo(Name);
  IdentifierInfo *Once = PP.getIdentifierInfo("once." + Name);

  Out << "for (";
  size_t Type = Out.Tokens.size();
  // Only a name that has been declared carries the front end's data.
  Out << (PP.getIdentifierInfo("MPI_Comm")->getFETokenInfo() ? "MPI_Comm"
                                                             : "int");
  // Clang reports a failed conversion at the variable.
  writeName(Parent, Clause.Parent[1].getLocation());
  Out << "=" << Clause.Parent << ",";
  writeName(Once, Out.Loc);
  Out << "= 1;";
  writeName(Once, Out.Loc);
  Out << ";";
  writeName(Once, Out.Loc);
  Out << "= 0)";

  if (!PP.getLangOpts().C99 && !PP.getLangOpts().CPlusPlus) {
    DiagnosticsEngine &Diags = PP.getDiagnostics();
    SourceLocation TypeLoc = Out.Tokens[Type].getLocation();
    Diags.pushMappings(TypeLoc);
    for (diag::kind Warning : {diag::ext_c99_variable_decl_in_for_loop,
                               diag::warn_gcc_variable_decl_in_for_loop})
      Diags.setSeverity(Warning, diag::Severity::Ignored, TypeLoc);
    Diags.popMappings(Out.Tokens.back().getLocation());
  }
}

std::string ClauseWriter::sourceLineLiteral() const {
  PresumedLoc Where = Out.PP.getSourceManager().getPresumedLoc(Out.Loc);
  if (Where.isInvalid())
    return "\"\"";
  SmallString<256> Path(Where.getFilename());
  Preprocessor::processPathForFileMacro(Path, Out.PP.getLangOpts(),
                                        Out.PP.getTargetInfo());
  std::string Literal;
  llvm::raw_string_ostream OS(Literal);
  OS << '"';
  OS.write_escaped(Path);
  OS << ':' << Where.getLine() << '"';
  return Literal;
}

void ClauseWriter::writePush(StringRef Value) {
  Out << "(";
  Out.add(tok::annot_primary_expr, Out.Loc)
      .setAnnotationValue(Marked.referToPush(Out.Loc));
  Out << "(";
  // Preprocessed input has no macros left, and other input may have no mpi.h.
  if (Parent)
    writeName(Parent, Out.Loc);
  else
    Out << std::to_string(MPI_COMM_WORLD);
  Out << (Clause.Uniform ? ", 1," : ", 0,") << sourceLineLiteral() << "),"
      << Value << ")";
}

void ClauseWriter::writeIfClause(const ParallelDirective &Parallel) {
  Out << "if (";
  if ((Parallel.Condition.empty() || Parallel.HasModifier) &&
      Out.PP.getLangOpts().OpenMP >= 45)
    Out << "parallel:";
  if (Parallel.Condition.empty()) {
    writePush("1");
  } else {
    // Were the value a constant, Clang would evaluate a shared condition again
    // in each thread.
    Out << "__builtin_unpredictable((" << Parallel.Condition;
    Out.add(tok::r_paren, Parallel.Condition.end()->getLocation());
    Out << "?";
    writePush("1");
    Out << ":";
    writePush("0");
    Out << ")";
  }
  Out << ")";
  // default(none) applies to a shared condition.
  if (Parent && Parallel.conditionIsShared()) {
    Out << "shared(";
    writeName(Parent, Out.Loc);
    Out << ")";
  }
}

} // namespace

void writeDirective(TokenWriter &Out, Regions &Marked, const Directive &D,
                    SourceRange Range) {
  if (!D.Clause) {
    Out.add(tok::annot_pragma_openmp, Range.getBegin());
    Out << D.Tokens;
    Out.add(tok::annot_pragma_openmp_end, Range.getEnd());
    return;
  }

  Marked.add(Range.getBegin());
  ParallelDirective Parallel(Out.PP, D.Tokens);
  ClauseWriter Writer(Out, Marked, *D.Clause);
  if (!D.Clause->Parent.empty())
    Writer.writeParentDeclaration();

  Out.add(tok::annot_pragma_openmp, Range.getBegin());
  Out << Parallel.Name;
  // First if possible: Clang ignores all that follows a clause unknown to it.
  if (Parallel.conditionIsShared()) {
    Out << Parallel.OtherClauses;
    Writer.writeIfClause(Parallel);
  } else {
    Writer.writeIfClause(Parallel);
    Out << Parallel.OtherClauses;
  }
  Out.add(tok::annot_pragma_openmp_end, Range.getEnd());

  // Loops get their side effect from Regions; the other forms call libomp.
  if (Parallel.Name.size() == 1)
    Out << R"(if (__extension__({ __asm__ __volatile__(""); 0; })) {} else)";
}

} // namespace weft
