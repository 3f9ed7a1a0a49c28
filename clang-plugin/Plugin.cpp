// Adds the mpi clause to Clang's OpenMP. Clang loads no consumer under -E, so
// preprocessed output keeps the clause and compiles like its source.

#include "Attribute.h"
#include "Pragma.h"
#include "Regions.h"
#include "Tools.h"
#include "clang/AST/DeclGroup.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendPluginRegistry.h"
#include "clang/Lex/Pragma.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Sema/SemaConsumer.h"

using namespace clang;

namespace weft {
namespace {

class ClauseConsumer : public SemaConsumer {
public:
  explicit ClauseConsumer(CompilerInstance &CI)
      : PP(CI.getPreprocessor()), Marked(CI.getASTContext()) {}

  /// The parser calls this between its construction and its first token.
  void InitializeSema(Sema &) override {
    if (Pragmas)
      return;
    Pragmas = handleOpenMPPragmas(PP, Marked);
    // This takes the one watcher of tokens, which clangd needs.
    if (!runsInClangd())
      handleOpenMPAttributes(PP, Marked);
  }

  bool HandleTopLevelDecl(DeclGroupRef Group) override {
    for (Decl *D : Group)
      Marked.finish(D);
    return true;
  }

  /// What comes from a precompiled header is finished already.
  void HandleInterestingDecl(DeclGroupRef) override {}

private:
  Preprocessor &PP;
  Regions Marked;
  std::unique_ptr<PragmaHandler> Pragmas;
};

class ClauseAction : public PluginASTAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &CI,
                                                 StringRef) override {
    // Nothing is parsed when the input is IR, as in a step of -save-temps.
    if (!CI.hasPreprocessor() || !CI.hasASTContext())
      return std::make_unique<ASTConsumer>();
    if (runsInTool())
      turnOnOpenMP(CI.getPreprocessor(), CI.getLangOpts());
    return std::make_unique<ClauseConsumer>(CI);
  }

  bool ParseArgs(const CompilerInstance &,
                 const std::vector<std::string> &) override {
    return true;
  }

  ActionType getActionType() override { return AddBeforeMainAction; }
};

const FrontendPluginRegistry::Add<ClauseAction>
    Registration("weft", "the mpi clause of OpenMP's parallel directive");

} // namespace
} // namespace weft
