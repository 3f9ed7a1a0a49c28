#include "net/creditor.h"

namespace weft::net {

void Creditor::top_up(Connection &connection, std::uint32_t mailbox, Recipient &recipient) {
  if (recipient.is_congested(mailbox))
    return;
  if (pool_.top_up(connection.may_receive))
    framer_.send_note(connection, {Note::Kind::Update, 0, 0});
  if (pool_.has_run_short()) [[unlikely]]
    recall_idle_credit();
}

void Creditor::take_request(Connection &connection, const Note &note) {
  requests_.emplace_back(&connection, note);
  ++connection.open_answers;
}

void Creditor::answer_requests(Recipient &recipient) {
  for (; !requests_.empty(); requests_.pop_front()) {
    auto [connection, note] = requests_.front();
    ReceiveCredit &credit = connection->may_receive;
    if (note.amount > credit.limit && recipient.is_congested(note.subject)) {
      framer_.send_note(*connection, {Note::Kind::Congested, note.subject, note.amount});
    } else if (note.amount > credit.announced) {
      if (!pool_.grant(credit, note.amount))
        return;
      pool_.widen(credit, credit.held());
      framer_.send_note(*connection, {Note::Kind::Update, 0, 0});
    }
    --connection->open_answers;
  }
}

// A sender is idle if it has sent nothing between two of these searches.
void Creditor::recall_idle_credit() {
  if (now() < next_recall_)
    return;
  for (auto &[key, connection] : router_.connections())
    if (connection.state != Connection::State::Contacting &&
        connection.state != Connection::State::Closing && pool_.recalls(connection.may_receive))
      framer_.send_note(connection, {Note::Kind::Recall, 0, pool_.share()});
  next_recall_ = now() + std::max(5 * millisecond, std::ssize(router_.connections()) * microsecond);
}

} // namespace weft::net
