#include "Attribute.h"
#include "Lowering.h"
#include "clang/Lex/Pragma.h"
#include "clang/Lex/Preprocessor.h"

using namespace clang;

namespace weft {
namespace {

/// The attributes between [[ and ]], sorted into directives and others.
class AttributeList {
public:
  explicit AttributeList(TokenRange Tokens) {
    bool InOpenMP = false;
    if (Tokens.size() >= 3 && Tokens[0].is(tok::kw_using) &&
        Tokens[2].is(tok::colon)) {
      InOpenMP = isOpenMP(Tokens[1]);
      llvm::append_range(Others, Tokens.take_front(3));
      Tokens = Tokens.drop_front(3);
    }
    add(Tokens, InOpenMP);
  }

  /// Each with its parentheses.
  SmallVector<TokenRange> Directives;
  TokenList Others;

private:
  static bool isOpenMP(const Token &Tok) {
    return isWord(Tok, "omp") || isWord(Tok, "__omp__");
  }

  void add(TokenRange Tokens, bool InOpenMP) {
    while (!Tokens.empty()) {
      bool Scoped = Tokens.size() > 2 && Tokens[1].is(tok::coloncolon);
      TokenRange Item = firstItem(Tokens.drop_front(Scoped ? 2 : 0));
      TokenRange Attribute(Tokens.begin(), Item.end());
      bool Ours = Item.size() > 2 && (Scoped ? isOpenMP(Tokens[0]) : InOpenMP);
      if (Ours && isWord(Item[0], "directive"))
        Directives.push_back(Item.drop_front());
      else if (Ours && isWord(Item[0], "sequence"))
        add(Item.drop_front(2).drop_back(), /*InOpenMP=*/true);
      else
        llvm::append_range(Others, Attribute);
      Tokens = Tokens.drop_front(Attribute.size());
    }
  }
};

/// Runs after each [[. Only inside a pragma handler can tokens be replaced
/// before the parser's lookahead has stored them.
class AttributeHandler : public PragmaHandler {
public:
  explicit AttributeHandler(Regions &Marked)
      : PragmaHandler("__weft_attribute"), Marked(Marked) {}

  static void runNext(Preprocessor &PP, SourceLocation Loc) {
    TokenWriter Out(PP, Loc);
    Out << R"(_Pragma("__weft_attribute"))";
    Out.Tokens.front().clearFlag(Token::DisableExpand);
    Out.enter(/*ExpandMacros=*/true, /*SeenBefore=*/false);
  }

  void HandlePragma(Preprocessor &PP, PragmaIntroducer Introducer,
                    Token &) override {
    PP.DiscardUntilEndOfDirective();
    TokenList Tokens;
    bool Closed = readList(PP, Tokens);
    TokenWriter Out(PP, Introducer.Loc);
    if (!Closed || !rewrite(Out, Tokens))
      Out << Tokens;
    Out.enter(/*ExpandMacros=*/false, /*SeenBefore=*/true);
  }

private:
  /// Reads through the second closing bracket. Returns whether it ends in ]].
  static bool readList(Preprocessor &PP, TokenList &Tokens) {
    for (int Depth = 2; Depth > 0;) {
      Token &Tok = Tokens.emplace_back();
      PP.Lex(Tok);
      if (Tok.isOneOf(tok::eof, tok::eod) || Tok.isAnnotation())
        return false;
      Depth += Tok.is(tok::l_square) - Tok.is(tok::r_square);
    }
    return Tokens[Tokens.size() - 2].is(tok::r_square);
  }

  bool rewrite(TokenWriter &Out, TokenRange Tokens) {
    TokenRange Inside = Tokens.drop_back(2);
    auto IsClause = [](const Token &Tok) { return isWord(Tok, "mpi"); };
    if (llvm::none_of(Inside, IsClause) || !isBalanced(Inside))
      return false;

    AttributeList List(Inside);
    SmallVector<Directive, 1> Parsed;
    bool Changed = false;
    for (TokenRange Written : List.Directives) {
      Written = Written.drop_front().drop_back();
      Parsed.push_back(parseDirective(Out.PP, Written));
      Changed |=
          Parsed.back().Clause || Parsed.back().Tokens.size() != Written.size();
    }
    if (!Changed)
      return false;

    Out << List.Others << Tokens.take_back(2);
    if (!Out.PP.getLangOpts().OpenMP)
      return true;
    // A pragma cannot follow attributes directly.
    Out << "switch (0) default:";
    for (auto [D, Written] : llvm::zip(Parsed, List.Directives))
      writeDirective(
          Out, Marked, D,
          {Written.front().getLocation(), Written.back().getLocation()});
    return true;
  }

  Regions &Marked;
};

} // namespace

void handleOpenMPAttributes(Preprocessor &PP, Regions &Marked) {
  // There, [[ also opens nested messages.
  if (PP.getLangOpts().ObjC)
    return;
  // The preprocessor owns it.
  PP.AddPragmaHandler(new AttributeHandler(Marked));
  PP.setTokenWatcher([&PP, AfterBracket = false](const Token &Tok) mutable {
    bool Opens = AfterBracket && Tok.is(tok::l_square);
    AfterBracket = !Opens && Tok.is(tok::l_square);
    if (Opens)
      AttributeHandler::runNext(PP, Tok.getLocation());
  });
}

} // namespace weft
