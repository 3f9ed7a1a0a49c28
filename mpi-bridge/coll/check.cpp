#include "coll/check.h"

#include "coll/algorithms.h"
#include "coll/rounds.h"
#include "datatype/signature.h"

#include <cstdio>

namespace weft::coll {
namespace {

// What a rank has called.
struct Statement {
  std::array<char, 40> function;
  Kind kind;
  Form form;
  int root;
  MPI_Op op; // the handle of a user's operator differs between ranks, so 0 stands for it
  bool commutes;
  Signature reduced;
  std::uint64_t parts_digest; // of MPI_Reduce_scatter's counts
};

// A block that a rank was sent and did not expect.
struct Finding {
  bool found;
  int sender;
  Signature sent;
  Signature expected;
};

// A rank's record and its name for messages.
template <class Record> struct Witness {
  const Record &record;
  int rank;
  bool remote;

  std::string name() const { return format(remote ? "remote rank %d" : "rank %d", rank); }
};

// Gathers a record from each rank of both groups, and has `judge` look at them all.
template <class Record, class Judge>
void plan_hearing(Schedule &schedule, const State &state, const Call &call, const Record *mine,
                  Judge judge) {
  const Comm &comm = state.comm;
  const int locals = comm.size;
  const int remotes = spans_two_groups(comm, call) ? static_cast<int>(comm.peers.size()) : 0;
  auto *const all = schedule.make_array<Record>(locals + remotes);
  const auto gather = [&](Record *records, Algorithm algorithm) {
    // It has no operator, and so nothing to destroy.
    Call &gathering = *new (schedule.make_array<std::byte>(sizeof(Call)))
                          Call{.kind = Kind::Allgather,
                               .send = Buffer::of_bytes(mine, sizeof(Record)),
                               .receive = Buffer::of_bytes(records, sizeof(Record))};
    gathering.receive.consecutive = true;
    algorithm({schedule, state.by_locality, gathering, *schedule.make(Choice{algorithm}), 0});
    schedule.wait();
  };
  gather(all, allgather_bruck);
  if (remotes != 0)
    gather(all + locals, allgather_between_groups);
  schedule.act([=] {
    std::vector<Witness<Record>> witnesses;
    witnesses.reserve(locals + remotes);
    for (int index = 0; index < locals + remotes; ++index)
      witnesses.push_back({all[index], index < locals ? index : index - locals, index >= locals});
    judge(witnesses);
  });
}

using Statements = std::vector<Witness<Statement>>;

[[noreturn]] void fail_both(int code, const char *what, const Witness<Statement> &one,
                            const std::string &its, const Witness<Statement> &other,
                            const std::string &theirs) {
  fail(code, "mismatched %s: %s has %s, but %s has %s", what, one.name().c_str(), its.c_str(),
       other.name().c_str(), theirs.c_str());
}

std::string root_text(int root) {
  if (root == MPI_ROOT || root == MPI_PROC_NULL)
    return root == MPI_ROOT ? "MPI_ROOT" : "MPI_PROC_NULL";
  return format("root %d", root);
}

std::string operator_text(const Statement &statement) {
  if (statement.op != 0)
    return operator_name(statement.op);
  return statement.commutes ? "a commutative user operator" : "a non-commutative user operator";
}

void judge_roots(const Statements &all) {
  const bool two_groups = all.back().remote;
  const auto root = std::ranges::find(all, MPI_ROOT, [](auto &each) { return each.record.root; });
  if (two_groups && root == all.end())
    fail(MPI_ERR_ROOT, "mismatched roots: no rank of the intercommunicator has MPI_ROOT");
  const Witness<Statement> &model = two_groups ? *root : all.front();
  for (const Witness<Statement> &each : all) {
    int expected = model.record.root;
    if (two_groups && &each != &model)
      expected = each.remote == model.remote ? MPI_PROC_NULL : model.rank;
    if (each.record.root != expected)
      fail_both(MPI_ERR_ROOT, "roots", model, root_text(model.record.root), each,
                root_text(each.record.root));
  }
}

void judge_reductions(const Statements &all) {
  const Witness<Statement> *model = nullptr;
  for (const Witness<Statement> &each : all) {
    if (each.record.op == MPI_OP_NULL)
      continue;
    model = model != nullptr ? model : &each;
    const Statement &first = model->record;
    if (each.record.op != first.op || each.record.commutes != first.commutes)
      fail_both(MPI_ERR_OP, "operators", *model, operator_text(first), each,
                operator_text(each.record));
    if (!each.record.reduced.matches(first.reduced))
      fail_both(MPI_ERR_TYPE, "type signatures", *model, first.reduced.describe(), each,
                each.record.reduced.describe());
    if (each.record.parts_digest != (&each - each.rank)->record.parts_digest)
      fail_both(MPI_ERR_COUNT, "counts", *(&each - each.rank), "one array of counts", each,
                "another");
  }
}

void judge_calls(const Statements &all) {
  const Witness<Statement> &first = all.front();
  for (const Witness<Statement> &each : all)
    if (each.record.kind != first.record.kind || each.record.form != first.record.form)
      fail(MPI_ERR_OTHER, "mismatched collectives: %s called %s, but %s called %s",
           first.name().c_str(), first.record.function.data(), each.name().c_str(),
           each.record.function.data());
  if (has_root(first.record.kind))
    judge_roots(all);
  judge_reductions(all);
}

void judge_findings(const std::vector<Witness<Finding>> &all) {
  for (const Witness<Finding> &each : all) {
    const Finding &finding = each.record;
    const Witness<Finding> sender{finding, finding.sender, all.back().remote && !each.remote};
    if (finding.found)
      fail(finding.sent.bytes > finding.expected.bytes ? MPI_ERR_TRUNCATE : MPI_ERR_TYPE,
           "mismatched type signatures: %s sends %s, but %s expects %s", sender.name().c_str(),
           finding.sent.describe().c_str(), each.name().c_str(),
           finding.expected.describe().c_str());
  }
}

// Sends each block's signature where the block will go, and notes the first that does not fit.
void plan_comparison(Schedule &schedule, const Call &call, Finding *verdict) {
  const Rounds rounds(schedule.comm, call);
  const auto compare = [&](const Finding *block) {
    schedule.act([verdict, block] {
      if (!verdict->found && !block->sent.matches(block->expected))
        *verdict = *block;
    });
  };
  rounds.for_each_block(Direction::Out, 0, rounds.count(), [&](Peer peer, int index) {
    schedule.send(
        peer, Buffer::of_bytes(schedule.make(Signature::of(call.send[index])), sizeof(Signature)));
  });
  std::vector<const Finding *> blocks;
  rounds.for_each_block(Direction::In, 0, rounds.count(), [&](Peer peer, int index) {
    blocks.push_back(
        schedule.make(Finding{true, peer.rank, {}, Signature::of(call.receive[index])}));
    schedule.receive(peer, Buffer::of_bytes(&blocks.back()->sent, sizeof(Signature)));
  });
  schedule.wait();
  if (const int rank = schedule.comm.rank; rounds.has_own_block())
    compare(schedule.make(
        Finding{true, rank, Signature::of(call.send[rank]), Signature::of(call.receive[rank])}));
  std::ranges::for_each(blocks, compare);
}

Statement statement_of(const Comm &comm, const Call &call, Form form, const char *function) {
  const MPI_Op op = call.reduction.handle();
  Statement statement{{}, call.kind, form, call.root, op < 0 ? 0 : op, call.reduction.commutes(),
                      {}, 0};
  std::snprintf(statement.function.data(), statement.function.size(), "%s",
                function != nullptr ? function : "a collective of Weft's own");
  if (op != MPI_OP_NULL)
    statement.reduced = Signature::of((call.root == MPI_ROOT ? call.receive : call.send).base);
  for (int rank = 0; call.kind == Kind::ReduceScatter && rank < comm.size; ++rank)
    statement.parts_digest = statement.parts_digest * 1'000'003 + call.parts[rank];
  return statement;
}

} // namespace

void plan_checks(Schedule &schedule, const State &state, const Call &call, Form form,
                 const char *function) {
  plan_hearing(schedule, state, call, schedule.make(statement_of(state.comm, call, form, function)),
               judge_calls);
  schedule.then_unless_failed([&schedule, &state, &call] {
    Finding *const verdict = schedule.make(Finding{});
    if (call.kind != Kind::Barrier && call.kind < Kind::AllgatherToLeaders)
      plan_comparison(schedule, call, verdict);
    plan_hearing(schedule, state, call, verdict, judge_findings);
  });
}

} // namespace weft::coll
