#include "coll/check.h"

#include "coll/plan.h"
#include "coll/traffic.h"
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

template <class Record> Record *make_record(Schedule &schedule, const Record &value) {
  return new (schedule.scratch(sizeof value)) Record(value);
}

// Gathers a record from each rank of both groups, and has `judge` look at them all.
template <class Record, class Judge>
void plan_hearing(Schedule &schedule, State &state, const Call &call, const Record *mine,
                  Judge judge) {
  const Comm &comm = state.comm;
  const int locals = comm.size;
  const int remotes = spans_two_groups(comm, call) ? static_cast<int>(comm.peers.size()) : 0;
  auto *const all =
      reinterpret_cast<Record *>(schedule.scratch((locals + remotes) * sizeof(Record)));
  const auto gather = [&](Record *records, bool local) {
    Call gathering{.kind = Kind::Allgather,
                   .send = Buffer::of_bytes(mine, sizeof(Record)),
                   .receive = Buffer::of_bytes(records, sizeof(Record)),
                   .local_group_only = local};
    gathering.receive.consecutive = true;
    plan_movement(schedule, state, gathering);
    schedule.wait();
  };
  gather(all, true);
  if (remotes != 0)
    gather(all + locals, false);
  schedule.act([=] {
    std::vector<Witness<Record>> witnesses;
    witnesses.reserve(locals + remotes);
    for (int index = 0; index < locals + remotes; ++index)
      witnesses.push_back({all[index], index < locals ? index : index - locals, index >= locals});
    judge(witnesses);
  });
  schedule.skip_if_failed();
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
void plan_comparison(Schedule &schedule, const Comm &comm, const Call &call, Finding *verdict) {
  std::vector<Finding *> blocks;
  for_each_block(
      comm, call,
      [&](Peer peer, const Buffer &block) {
        blocks.push_back(make_record(schedule, Finding{true, peer.rank, {}, Signature::of(block)}));
        schedule.receive(peer, Buffer::of_bytes(&blocks.back()->sent, sizeof(Signature)));
      },
      [&](Peer peer, const Buffer &block) {
        schedule.send(
            peer, Buffer::of_bytes(make_record(schedule, Signature::of(block)), sizeof(Signature)));
      });
  schedule.wait();
  schedule.act([verdict, blocks = std::move(blocks)] {
    for (const Finding *block : blocks)
      if (!verdict->found && !block->sent.matches(block->expected))
        *verdict = *block;
  });
}

} // namespace

void plan_call_check(Schedule &schedule, State &state, const Call &call, Form form) {
  const MPI_Op op = call.reduction.handle();
  Statement statement{{}, call.kind, form, call.root, op < 0 ? 0 : op, call.reduction.commutes(),
                      {}, 0};
  std::snprintf(statement.function.data(), statement.function.size(), "%s",
                current_call != nullptr ? current_call : "a collective of Weft's own");
  if (op != MPI_OP_NULL)
    statement.reduced = Signature::of((call.root == MPI_ROOT ? call.receive : call.send).base);
  for (int rank = 0; call.kind == Kind::ReduceScatter && rank < state.comm.size; ++rank)
    statement.parts_digest = statement.parts_digest * 1'000'003 + call.receive.counts[rank];
  plan_hearing(schedule, state, call, make_record(schedule, statement), judge_calls);
}

void plan_signature_check(Schedule &schedule, State &state, const Call &call) {
  Finding *const verdict = make_record(schedule, Finding{});
  if (call.kind != Kind::Barrier && !is_reduction(call.kind))
    plan_comparison(schedule, state.comm, call, verdict);
  plan_hearing(schedule, state, call, verdict, judge_findings);
}

} // namespace weft::coll
