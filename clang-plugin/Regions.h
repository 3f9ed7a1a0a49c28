// The part of the clause that needs the syntax tree: the runtime's declaration,
// the parent's type, and loops that must not be optimized away.

#ifndef WEFT_PLUGIN_REGIONS_H
#define WEFT_PLUGIN_REGIONS_H

#include "clang/Basic/SourceLocation.h"
#include "llvm/ADT/DenseSet.h"
#include <string>

namespace clang {
class ASTContext;
class Decl;
class Expr;
class FunctionDecl;
class OMPLoopDirective;
class Stmt;
class VarDecl;
} // namespace clang

namespace weft {

/// The regions of a translation unit that have the mpi clause.
class Regions {
public:
  explicit Regions(clang::ASTContext &Context) : Context(Context) {}

  void add(clang::SourceLocation Directive) { Directives.insert(Directive); }
  /// A name for the variable that holds a parent. No source can spell it.
  std::string newParentName();
  /// An expression that names ompx_mpi_push_clause, whatever is in scope.
  clang::Expr *referToPush(clang::SourceLocation Loc);

  /// Completes the regions in a declaration, before its code is generated.
  void finish(clang::Decl *D);

private:
  void finish(clang::Stmt *Root);
  void checkParent(const clang::VarDecl &Parent);
  void keepFork(clang::OMPLoopDirective &Loop);

  clang::ASTContext &Context;
  clang::FunctionDecl *Push = nullptr;
  unsigned Parents = 0;
  llvm::DenseSet<clang::SourceLocation> Directives;
  llvm::DenseSet<clang::SourceLocation> Rejected;
  llvm::DenseSet<const clang::Stmt *> FinishedBodies;
};

} // namespace weft

#endif
