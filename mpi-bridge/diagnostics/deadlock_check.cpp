#include "diagnostics/deadlock_check.h"

#include "diagnostics/entry_check.h"
#include "net/control.h"

#include <algorithm>
#include <map>

namespace weft {
namespace {

// A rank that has arrived at the collective would have been heard of by then.
constexpr Nanoseconds proof = second;

enum class Obstacle : std::uint8_t { None, TeamBarrier, OtherCollective, NextRegion, Finalize };

// To a rank that a collective needs.
struct Question {
  Address asker;
  std::uint32_t mailbox;
  int rank; // in the collective's communicator
  Context collective;
  std::uint64_t entries;
  Nanoseconds time; // on the asker's clock
};

struct Answer {
  std::uint32_t asker;
  int rank;
  Nanoseconds asked;
  Obstacle obstacle;
  std::array<char, 31> call;
};

struct Answers {
  std::mutex mutex;
  std::map<std::uint32_t, Answer> by_asker;
};

// Never destroyed: the progress thread may look while the program exits.
Answers &answers = *new Answers;

Member *find_member(std::uint32_t mailbox) {
  Endpoint *endpoint = Endpoint::newest();
  while (endpoint != nullptr && endpoint->address.mailbox != mailbox)
    endpoint = endpoint->next_created;
  return static_cast<Member *>(endpoint);
}

Answer look_at(Member &member, const Question &question, bool in_askers_team) {
  Answer answer{question.asker.mailbox, question.rank, question.time, Obstacle::None, {}};
  const EntryLog &log = member.home.log;
  if (is_finalizing())
    answer.obstacle = Obstacle::Finalize;
  else if (log.open_exchange != 0 && log.entries == question.entries)
    answer.obstacle = Obstacle::NextRegion;
  for (const WaitNote &wait : member.notes.read().waits) {
    if (wait.waited < proof)
      continue;
    if (wait.in_team_barrier && in_askers_team) {
      answer.obstacle = Obstacle::TeamBarrier;
    } else if (wait.collective != question.collective &&
               std::ranges::count(wait.needed, question.asker) != 0) {
      answer.obstacle = Obstacle::OtherCollective;
      std::string_view(wait.collective_call).copy(answer.call.data(), answer.call.size() - 1);
    }
  }
  return answer;
}

void answer_question(int sender, const ControlPayload &payload) {
  const auto question = load_as<Question>(payload.data());
  if (Member *member = find_member(question.mailbox))
    if (const Answer answer = look_at(*member, question, false); answer.obstacle != Obstacle::None)
      send_control(sender, ControlKind::DeadlockAnswer, answer);
}

void take_answer(int /*sender*/, const ControlPayload &payload) {
  const auto answer = load_as<Answer>(payload.data());
  const std::lock_guard guard(answers.mutex);
  answers.by_asker.try_emplace(answer.asker, answer);
}

std::string explain(const Answer &answer) {
  switch (answer.obstacle) {
  case Obstacle::TeamBarrier:
    return "waits in an OpenMP barrier, or in the one at the region's end";
  case Obstacle::OtherCollective:
    return format("waits in %s on another communicator; all ranks must call their collectives in "
                  "the same order",
                  answer.call.data());
  case Obstacle::NextRegion:
    return "has left the region, and waits to enter the next";
  default:
    return "has left the region, and has reached MPI_Finalize";
  }
}

void end_if_hopeless(const Member &member, const WaitNote &wait, const Answer &answer) {
  if (answer.obstacle != Obstacle::None)
    fatal("rank %d: %s: deadlock in the region at %s: the collective needs rank %d, which %s",
          member.team->rank, wait.collective_call, member.home.where, answer.rank,
          explain(answer).c_str());
}

// The other rank may have done its part just before it answered, so the wait must outlast that.
void consider_answer(const Member &member, const WaitNote &wait) {
  const std::lock_guard guard(answers.mutex);
  const auto found = answers.by_asker.find(member.address.mailbox);
  if (found == answers.by_asker.end())
    return;
  const Nanoseconds age = now() - found->second.asked;
  if (age > wait.waited)
    answers.by_asker.erase(found);
  else if (age > proof)
    end_if_hopeless(member, wait, found->second);
}

} // namespace

void start_deadlock_checks() {
  static constinit struct Listener final : ControlListener {
    void receive(int sender, ControlKind kind, ControlPayload payload) override {
      (kind == ControlKind::DeadlockQuestion ? answer_question : take_answer)(sender, payload);
    }
  } listener;
  listener.listen_for({ControlKind::DeadlockQuestion, ControlKind::DeadlockAnswer});
}

void check_for_deadlock(Member &member, const WaitNote &wait) {
  if (wait.needed.empty() || wait.waited < proof)
    return;
  consider_answer(member, wait);
  Question question{member.address, 0, 0, wait.collective, member.home.log.entries, now()};
  std::vector<int> elsewhere;
  for (int rank = 0; rank < std::ssize(wait.needed); ++rank) {
    const Address &address = wait.needed[rank];
    question.rank = rank;
    if (address.process != process.rank)
      elsewhere.push_back(rank);
    else if (Member *other = find_member(address.mailbox))
      end_if_hopeless(member, wait, look_at(*other, question, &other->home == &member.home));
  }
  if (elsewhere.empty())
    return;
  // One at a time, and each rank begins with another.
  question.rank =
      elsewhere[(member.team->rank + wait.waited / WaitNote::renewal) % elsewhere.size()];
  question.mailbox = wait.needed[question.rank].mailbox;
  send_control(wait.needed[question.rank].process, ControlKind::DeadlockQuestion, question);
}

} // namespace weft
