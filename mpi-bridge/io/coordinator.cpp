#include "io/coordinator.h"

#include "p2p/operation.h"
#include "p2p/receive.h"
#include "p2p/send.h"
#include "p2p/service.h"
#include "p2p/wait.h"

#include <list>

namespace weft::io {

struct Coordinator::Question {
  enum Kind : std::uint8_t { Advance, LockShared, LockExclusive, Unlock } kind;
  Offset number = 0; // etypes to advance by, or a lock's ticket
  Range range{};
  Address asker{};
  int answer_tag = 0;
};

namespace {

using Question = Coordinator::Question;

constexpr int question_tag = 0;
// Locks are not granted in the order of one rank's questions, so each answer has a tag of its own.
constexpr int first_answer_tag = 16;

// Runs as an operation of the service endpoint.
class CoordinatorService : public Operation {
public:
  CoordinatorService(Endpoint &service, const Comm &comm, std::shared_ptr<Coordinator::Home> home)
      : home_(std::move(home)), pattern_(comm.pattern(MPI_ANY_SOURCE, question_tag)),
        route_(comm.route(0, question_tag)), listening_(service), answering_(service) {}

  void start() override { listen(); }
  bool advance() override {
    if (home_->closed) {
      if (!listening_.is_complete())
        cancel_receive(listening_);
      return listening_.is_complete() && answering_.is_complete();
    }
    while (answering_.is_complete() && (!answers_.empty() || listening_.is_complete())) {
      if (answers_.empty()) {
        consider(question_);
        listen();
      } else {
        send_next_answer();
      }
    }
    return false;
  }
  std::string describe() const override { return "a file's shared pointer and locks"; }

private:
  struct Claim {
    Question question; // with its ticket
    bool granted = false;
  };

  void listen() {
    start_receive(listening_, pattern_, Buffer::of_bytes(&question_, sizeof question_));
  }

  void consider(Question question) {
    if (question.kind == Question::Advance) {
      question.number = home_->pointer.fetch_add(question.number);
      answers_.push_back(question);
    } else if (question.kind == Question::Unlock) {
      claims_.remove_if([&](const Claim &each) { return each.question.number == question.number; });
      answers_.push_back(question);
      for (Claim &claim : claims_)
        grant_if_free(claim);
    } else {
      question.number = ++tickets_;
      grant_if_free(claims_.emplace_back(question));
    }
  }

  void grant_if_free(Claim &claim) {
    if (claim.granted)
      return;
    const Question &asked = claim.question;
    for (auto earlier = claims_.begin(); &*earlier != &claim; ++earlier)
      if (earlier->question.range.overlaps(asked.range) &&
          (asked.kind == Question::LockExclusive || earlier->question.kind != asked.kind))
        return;
    claim.granted = true;
    answers_.push_back(asked);
  }

  void send_next_answer() {
    answer_ = answers_.front().number;
    route_.to = answers_.front().asker;
    route_.envelope.tag = answers_.front().answer_tag;
    answers_.pop_front();
    start_send(answering_, route_, Buffer::of_bytes(&answer_, sizeof answer_));
  }

  std::shared_ptr<Coordinator::Home> home_;
  Envelope pattern_;
  Route route_;
  Question question_{};
  std::list<Claim> claims_; // the oldest first
  Offset tickets_ = 0;
  std::deque<Question> answers_; // each with its answer as the number
  Offset answer_ = 0;
  Request listening_;
  Request answering_;
};

} // namespace

Coordinator::~Coordinator() {
  if (!serves_)
    return;
  home_->closed = true;
  service_endpoint.load()->wake();
}

void Coordinator::serve() {
  if (std::exchange(serves_, true))
    return;
  Endpoint &service = start_service();
  submit_detached(service, std::make_unique<CoordinatorService>(service, comm_, home_));
}

Offset Coordinator::ask(Question question) {
  question.asker = comm_.peers[comm_.rank];
  question.answer_tag = first_answer_tag + static_cast<int>(questions_++ % (1U << 20));
  Route route = comm_.route(0, question_tag);
  route.to = service_address(route.to.process);
  Offset answer = 0;
  Request asking(comm_.owner.main);
  Request hearing(comm_.owner.main);
  start_receive(hearing, comm_.pattern(0, question.answer_tag),
                Buffer::of_bytes(&answer, sizeof answer));
  start_send(asking, route, Buffer::of_bytes(&question, sizeof question));
  wait(asking);
  wait(hearing);
  return answer;
}

Offset Coordinator::advance_pointer(Offset etypes) {
  return comm_.peers[0].process == process.rank ? home_->pointer.fetch_add(etypes)
                                                : ask({Question::Advance, etypes});
}

Coordinator::Lock::Lock(Coordinator &coordinator, Range range, Storage::Lock::Kind kind)
    : coordinator_(coordinator),
      ticket_(coordinator.ask(
          {kind == Storage::Lock::Shared ? Question::LockShared : Question::LockExclusive, 0,
           range})) {}

// It waits for the answer, so that no question is under way when the file is closed.
Coordinator::Lock::~Lock() { coordinator_.ask({Question::Unlock, ticket_}); }

} // namespace weft::io
