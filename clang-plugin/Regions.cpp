#include "Regions.h"
#include "Diagnostics.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclFriend.h"
#include "clang/AST/ExprCXX.h"
#include "clang/AST/StmtOpenMP.h"
#include <mpi.h>

using namespace clang;

namespace weft {

constexpr llvm::StringLiteral ParentPrefix = "mpi.parent.";

std::string Regions::newParentName() {
  return (ParentPrefix + Twine(++Parents)).str();
}

static FunctionDecl *declarePush(ASTContext &Context) {
  DeclContext *Scope = Context.getTranslationUnitDecl();
  if (Context.getLangOpts().CPlusPlus)
    Scope = LinkageSpecDecl::Create(Context, Scope, {}, {},
                                    LinkageSpecLanguageIDs::C, false);
  QualType Types[] = {Context.IntTy, Context.IntTy,
                      Context.getPointerType(Context.CharTy.withConst())};
  FunctionDecl *Push = FunctionDecl::Create(
      Context, Scope, {}, {}, &Context.Idents.get("ompx_mpi_push_clause"),
      Context.getFunctionType(Context.VoidTy, Types, {}), nullptr, SC_Extern);
  SmallVector<ParmVarDecl *> Parameters;
  for (QualType Type : Types) {
    Parameters.push_back(ParmVarDecl::Create(Context, Push, {}, {}, nullptr,
                                             Type, nullptr, SC_None, nullptr));
    Parameters.back()->setScopeInfo(0, Parameters.size() - 1);
  }
  Push->setParams(Parameters);
  Push->setImplicit();
  return Push;
}

Expr *Regions::referToPush(SourceLocation Loc) {
  if (!Push)
    Push = declarePush(Context);
  return DeclRefExpr::Create(Context, {}, {}, Push, false, Loc, Push->getType(),
                             Context.getLangOpts().CPlusPlus ? VK_LValue
                                                             : VK_PRValue);
}

/// The outermost of MPI's own typedefs in a type's name, or empty.
static StringRef mpiTypeName(QualType Type) {
  for (const auto *Alias = Type->getAs<TypedefType>(); Alias;
       Alias = Alias->desugar()->getAs<TypedefType>())
    if (StringRef Name = Alias->getDecl()->getName();
        Name.starts_with("MPI_") || Name.starts_with("MPIX_"))
      return Name;
  return {};
}

/// MPICH's handles are all int, and a template forgets typedefs. So a plain int
/// passes, unless it is a constant, whose value tells.
static bool mayBeCommunicator(const Expr &Value, const ASTContext &Context) {
  QualType Type = Value.getType().getAtomicUnqualifiedType();
  StringRef Name = mpiTypeName(Type);
  if (Name == "MPI_Comm")
    return true;
  if (!Name.empty() && Name != "MPI_Fint")
    return false;
  if (Expr::EvalResult Constant;
      !Value.isValueDependent() && Value.EvaluateAsInt(Constant, Context)) {
    const llvm::APSInt &Handle = Constant.Val.getInt();
    return Handle == MPI_COMM_WORLD || Handle == MPI_COMM_SELF ||
           Handle == MPI_COMM_NULL;
  }
  return Context.hasSameType(Type, Context.IntTy);
}

void Regions::checkParent(const VarDecl &Parent) {
  // Clang itself has reported what does not convert to int.
  const Expr *Init = Parent.getInit();
  if (!Init || Init->isTypeDependent() || Init->containsErrors())
    return;
  const Expr *Value = Init->IgnoreParenImpCasts();
  // Each instantiation of a template would repeat the error.
  auto IsNew = [&] { return Rejected.insert(Parent.getLocation()).second; };

  if (const auto *Comma = dyn_cast<BinaryOperator>(Value);
      Comma && Comma->isCommaOp() &&
      Comma->getBeginLoc() == Parent.getLocation()) {
    if (IsNew())
      reportError(Context.getDiagnostics(), Comma->getOperatorLoc(),
                  "the 'mpi' clause takes one communicator");
  } else if (!mayBeCommunicator(*Value, Context) && IsNew()) {
    bool WrongValue = Value->getType() == Context.IntTy;
    reportError(Context.getDiagnostics(), Parent.getLocation(),
                "the 'mpi' clause needs a communicator (MPI_Comm), not "
                "%select{a value|this constant}0 of type %1")
        << WrongValue << Value->getType() << Value->getSourceRange();
  }
}

/// A loop that turns out to have no iterations leaves the team nothing to do,
/// and the optimizer would delete the fork. Each thread tests the precondition
/// first, so that is where a side effect goes.
void Regions::keepFork(OMPLoopDirective &Loop) {
  Expr *Precondition = Loop.getPreCond();
  if (!Precondition)
    return;
  SourceLocation Loc = Precondition->getExprLoc();
  auto *Empty = StringLiteral::Create(
      Context, "", StringLiteralKind::Ordinary, false,
      Context.getStringLiteralArrayType(Context.CharTy, 0), Loc);
  Stmt *Asm = new (Context)
      GCCAsmStmt(Context, Loc, /*issimple=*/true, /*isvolatile=*/true, 0, 0,
                 nullptr, nullptr, nullptr, Empty, 0, nullptr, 0, Loc);
  auto *Effect =
      new (Context) StmtExpr(CompoundStmt::Create(Context, Asm, {}, Loc, Loc),
                             Context.VoidTy, Loc, Loc, 0);
  struct Access : OMPLoopDirective {
    using OMPLoopDirective::setPreCond;
  };
  (Loop.*&Access::setPreCond)(BinaryOperator::Create(
      Context, Effect, Precondition, BO_Comma, Precondition->getType(),
      VK_PRValue, OK_Ordinary, Loc, {}));
}

void Regions::finish(Stmt *Root) {
  // Not recursive, because generated code nests deeply.
  for (SmallVector<Stmt *> Pending{Root}; !Pending.empty();) {
    Stmt *S = Pending.pop_back_val();
    if (!S)
      continue;
    if (auto *Lambda = dyn_cast<LambdaExpr>(S)) {
      finish(Lambda->getCallOperator());
      llvm::append_range(Pending, Lambda->capture_inits());
      continue;
    }
    if (auto *Loop = dyn_cast<OMPLoopDirective>(S);
        Loop && Directives.contains(Loop->getBeginLoc()))
      keepFork(*Loop);
    llvm::append_range(Pending, S->children());
  }
}

void Regions::finish(Decl *D) {
  // A precompiled header may hold templates with the clause.
  if (!D || (Directives.empty() && !Context.getExternalSource()))
    return;
  if (auto *Template = dyn_cast<TemplateDecl>(D))
    return finish(Template->getTemplatedDecl());
  if (auto *Friend = dyn_cast<FriendDecl>(D))
    return finish(Friend->getFriendDecl());
  if (auto *Function = dyn_cast<FunctionDecl>(D);
      Function && !Function->doesThisDeclarationHaveABody())
    return;

  if (auto *Variable = dyn_cast<VarDecl>(D)) {
    if (Variable->getIdentifier() &&
        Variable->getName().starts_with(ParentPrefix))
      checkParent(*Variable);
    else if (!Variable->isLocalVarDeclOrParm())
      finish(Variable->getInit());
  } else if (Stmt *Body = D->getBody()) {
    if (!FinishedBodies.insert(Body).second)
      return;
    finish(Body);
  }
  // Local variables, lambdas and the bodies of regions are members too.
  if (auto *Scope = dyn_cast<DeclContext>(D))
    for (Decl *Member : Scope->noload_decls())
      finish(Member);
}

} // namespace weft
