#include "io/shared_pointer.h"

#include "p2p/operation.h"
#include "p2p/receive.h"
#include "p2p/send.h"
#include "p2p/service.h"
#include "p2p/wait.h"

namespace weft::io {
namespace {

constexpr int pointer_tag = 0;

struct Question {
  Offset etypes;
  Address asker;
};

// Answers one question at a time, as an operation of the service endpoint.
class PointerServer : public Operation {
public:
  PointerServer(Endpoint &service, const Comm &comm, std::shared_ptr<PointerHome> home)
      : home_(std::move(home)), pattern_(comm.pattern(MPI_ANY_SOURCE, pointer_tag)),
        route_(comm.route(0, pointer_tag)), listening_(service), answering_(service) {}

  void start() override { listen(); }
  bool advance() override {
    if (home_->closed) {
      if (!listening_.is_complete())
        cancel_receive(listening_);
      return listening_.is_complete() && answering_.is_complete();
    }
    while (listening_.is_complete() && answering_.is_complete()) {
      answer_ = home_->value.fetch_add(question_.etypes);
      route_.to = question_.asker;
      start_send(answering_, route_, Buffer::of_bytes(&answer_, sizeof answer_));
      listen();
    }
    return false;
  }
  std::string describe() const override { return "a file's shared pointer"; }

private:
  void listen() {
    start_receive(listening_, pattern_, Buffer::of_bytes(&question_, sizeof question_));
  }

  std::shared_ptr<PointerHome> home_;
  Envelope pattern_;
  Route route_;
  Question question_{};
  Offset answer_ = 0;
  Request listening_;
  Request answering_;
};

} // namespace

Offset SharedPointer::fetch_add(Offset etypes) const {
  if (home_ != nullptr)
    return home_->value.fetch_add(etypes);
  const Question question{etypes, comm_.peers[comm_.rank]};
  Offset answer = 0;
  Route route = comm_.route(0, pointer_tag);
  route.to = service_address(route.to.process);
  Request asking(comm_.owner);
  Request hearing(comm_.owner);
  {
    // Answers come in the order of the questions, also of the rank's other threads.
    const ObjectSection section(comm_.owner.lock);
    start_receive(hearing, comm_.pattern(0, pointer_tag), Buffer::of_bytes(&answer, sizeof answer));
    start_send(asking, route, Buffer::of_bytes(&question, sizeof question));
  }
  wait(asking);
  wait(hearing);
  return answer;
}

void SharedPointer::stop_serving() const {
  home_->closed = true;
  if (Endpoint *service = service_endpoint.load())
    service->wake();
}

void SharedPointer::serve_other_processes() const {
  Endpoint &service = start_service();
  submit_detached(service, std::make_unique<PointerServer>(service, comm_, home_));
}

} // namespace weft::io
