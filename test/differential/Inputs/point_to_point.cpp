#include "buffer.h"
#include <deque>
#include <sched.h>
#include <stdexcept>

namespace {

template <class Poll> void pollUntil(Poll poll) {
  for (int done = 0; poll(&done), !done;)
    sched_yield();
}

enum Mode { Standard, Synchronous, Buffered, Ready };
enum Form { Blocking, Nonblocking, Persistent };

struct Message {
  Message(const Team &team, Random &random, int limit)
      : bytes(random.messageSize(limit)), signature(random, bytes), own(random.split()) {
    from = random.below(team.members());
    to = random.below(team.members());
    tag = random.pick({0, 1, 2, 32767});
    mode = random.pick({Standard, Standard, Synchronous, Buffered});
  }

  int bytes;
  Signature signature;
  Random own;
  int from, to, tag;
  Mode mode;
};

// Several messages, of which each rank performs its ends.
class Traffic {
public:
  Traffic(const Team &team, Random &random, int most, int limit)
      : team(team), mine(random.of(team.self())) {
    int room = 0;
    for (int count = random.between(1, most); count > 0; count--) {
      messages.emplace_back(team, random, limit);
      if (sends(messages.back()))
        room += messages.back().bytes + MPI_BSEND_OVERHEAD;
    }
    // Twice, because a second round may start before the first has drained.
    attached.resize(2 * room + MPI_BSEND_OVERHEAD);
    MPI_Buffer_attach(attached.data(), attached.size());
  }

  ~Traffic() {
    for (MPI_Request &request : requests)
      if (request != MPI_REQUEST_NULL)
        MPI_Request_free(&request);
    void *address;
    int size;
    MPI_Buffer_detach(&address, &size);
  }

  bool sends(const Message &m) const { return m.from == team.self() && team.isPeer(m.to); }
  bool receives(const Message &m) const { return m.to == team.self() && team.isPeer(m.from); }

  Data &send(const Message &m, Form form) {
    Data &data = sent.emplace_back(m.own.of(0), m.signature, m.signature.unitsIn(m.bytes));
    int to = m.to - team.firstPeer();
    if (form == Blocking) {
      const decltype(&MPI_Send) calls[] = {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
      calls[m.mode](ARGUMENTS(data), to, m.tag, team.comm);
      // The buffer is the caller's again.
      data.buffer.refill();
      return data;
    }
    const decltype(&MPI_Isend) calls[][4] = {
        {MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend},
        {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init, MPI_Rsend_init}};
    calls[form == Persistent][m.mode](ARGUMENTS(data), to, m.tag, team.comm, addRequest(nullptr));
    if (form == Persistent)
      MPI_Start(&requests.back());
    return data;
  }

  void receive(const Message &m, int tag, Form form) {
    int spare = mine.pick({0, 0, 1, 3});
    Data &data =
        received.emplace_back(m.own.of(1), m.signature, m.signature.unitsIn(m.bytes) + spare);
    int from = m.from - team.firstPeer();
    if (form == Nonblocking) {
      MPI_Irecv(ARGUMENTS(data), from, tag, team.comm, addRequest(&data));
    } else if (form == Persistent) {
      MPI_Recv_init(ARGUMENTS(data), from, tag, team.comm, addRequest(&data));
      MPI_Start(&requests.back());
    } else {
      receiveNow(data, from, tag);
    }
  }

  void completeAll() {
    std::vector<MPI_Status> statuses = complete(requests, mine);
    for (size_t i = 0; i < statuses.size(); i++)
      if (destinations[i])
        record(statuses[i], *destinations[i]);
  }

  // Starts the persistent requests among the receives or the sends again.
  void restart(bool receives) {
    std::vector<MPI_Request> chosen;
    for (size_t i = 0; i < requests.size(); i++)
      if ((destinations[i] != nullptr) == receives)
        chosen.push_back(requests[i]);
    for (Data &data : receives ? received : sent)
      data.buffer.refill();
    // MPI_Startall may choose any order, which only distinct tags allow.
    if (!chosen.empty())
      MPI_Startall(chosen.size(), chosen.data());
  }

  const Team &team;
  Random mine;
  std::vector<Message> messages;

private:
  MPI_Request *addRequest(Data *destination) {
    destinations.push_back(destination);
    return &requests.emplace_back();
  }

  void receiveNow(Data &data, int from, int tag) {
    MPI_Status status;
    MPI_Message message = MPI_MESSAGE_NULL;
    int way = mine.below(7);
    if (way == 0)
      MPI_Probe(from, tag, team.comm, &status);
    else if (way == 1)
      pollUntil([&](int *found) { MPI_Iprobe(from, tag, team.comm, found, &status); });
    else if (way == 2)
      MPI_Mprobe(from, tag, team.comm, &message, &status);
    else if (way == 3)
      pollUntil([&](int *found) { MPI_Improbe(from, tag, team.comm, found, &message, &status); });
    if (way <= 3)
      record(status, data);

    if (message == MPI_MESSAGE_NULL) {
      MPI_Recv(ARGUMENTS(data), from, tag, team.comm, &status);
    } else if (mine.oneIn(2)) {
      MPI_Mrecv(ARGUMENTS(data), &message, &status);
    } else {
      MPI_Imrecv(ARGUMENTS(data), &message, addRequest(&data));
      return;
    }
    record(status, data);
  }

  void record(const MPI_Status &status, const Data &data) {
    int count, elements;
    MPI_Get_count(&status, data.shape.type, &count);
    MPI_Get_elements(&status, data.shape.type, &elements);
    team.journal.write("from " + std::to_string(status.MPI_SOURCE) + " tag " +
                           std::to_string(status.MPI_TAG) + " count " + std::to_string(count) +
                           " elements " + std::to_string(elements),
                       data.buffer.digest());
  }

  std::vector<char> attached;
  std::deque<Data> sent, received;
  std::vector<MPI_Request> requests;
  std::vector<Data *> destinations;
};

} // namespace

std::vector<MPI_Status> complete(std::vector<MPI_Request> &requests, Random &random) {
  const int count = requests.size(), way = random.below(9);
  std::vector<MPI_Status> statuses(count + 1), some(count + 1);
  std::vector<int> indices(count + 1);
  if (way == 0)
    MPI_Waitall(count, requests.data(), statuses.data());
  else if (way == 1)
    pollUntil([&](int *done) { MPI_Testall(count, requests.data(), done, statuses.data()); });

  for (int i : random.permutation(count)) {
    // After this, MPICH's Wait has no status for a persistent receive.
    if (way == 2 && !onPlainMpich)
      pollUntil([&](int *done) { MPI_Request_get_status(requests[i], done, &some[0]); });
    if (way == 2 || way == 3)
      MPI_Wait(&requests[i], &statuses[i]);
    else if (way == 4)
      pollUntil([&](int *done) { MPI_Test(&requests[i], done, &statuses[i]); });
  }

  for (int left = way > 4 ? count : 0, done = 1; left > 0; left -= done) {
    if (way == 5)
      MPI_Waitany(count, requests.data(), indices.data(), some.data());
    else if (way == 6)
      MPI_Testany(count, requests.data(), indices.data(), &done, some.data());
    else
      (way == 7 ? MPI_Waitsome : MPI_Testsome)(count, requests.data(), &done, indices.data(),
                                               some.data());
    if (done == MPI_UNDEFINED)
      throw std::logic_error("an active request was taken for inactive");
    for (int i = 0; i < done; i++)
      statuses.at(indices[i]) = some[i];
    if (done == 0)
      sched_yield();
  }
  statuses.pop_back();
  return statuses;
}

// All ranks go through one list of messages, so blocking calls cannot deadlock.
void sendInOrder(const Team &team, Random random) {
  Traffic traffic(team, random, 40, 5 << 20);
  Random &mine = traffic.mine;
  for (const Message &m : traffic.messages) {
    if (traffic.sends(m))
      traffic.send(m,
                   m.from == m.to ? Nonblocking : mine.pick({Blocking, Nonblocking, Persistent}));
    if (traffic.receives(m)) {
      int tag = mine.oneIn(3) ? MPI_ANY_TAG : m.tag;
      traffic.receive(m, tag, mine.pick({Blocking, Blocking, Nonblocking, Persistent}));
    }
  }
  traffic.completeAll();
}

// Receives come in another order than sends, either all before them or all after.
void sendOutOfOrder(const Team &team, Random random) {
  bool many = random.oneIn(4), receivesFirst = random.oneIn(2), persistent = random.oneIn(2);
  Traffic traffic(team, random, many ? 1500 : 40, many ? 200 : 1 << 20);
  Random &mine = traffic.mine;
  int tag = 0;
  for (Message &m : traffic.messages) {
    m.tag = tag++;
    if (receivesFirst && random.oneIn(4))
      m.mode = Ready;
  }

  for (bool receives : {receivesFirst, !receivesFirst}) {
    bool isFirst = receives == receivesFirst;
    for (int i : mine.permutation(traffic.messages.size())) {
      const Message &m = traffic.messages[i];
      Form form = persistent ? Persistent : isFirst || mine.oneIn(2) ? Nonblocking : Blocking;
      if (receives && traffic.receives(m))
        traffic.receive(m, m.tag, form);
      if (!receives && traffic.sends(m))
        traffic.send(m, form);
    }
    if (isFirst)
      MPI_Barrier(team.comm);
  }
  traffic.completeAll();

  if (persistent) {
    traffic.restart(receivesFirst);
    MPI_Barrier(team.comm);
    traffic.restart(!receivesFirst);
    traffic.completeAll();
  }
}

// Senders race, so only the order of each one's messages is determined.
void sendToWildcards(const Team &team, Random random) {
  const int limit = random.pick({100, 20 << 10, 200 << 10});
  Traffic traffic(team, random, 100, limit);
  Random &mine = traffic.mine;
  const bool sameTag = random.oneIn(3);
  int expected = 0, sequence = 0;
  for (Message &m : traffic.messages) {
    m.tag = sameTag ? 7 : sequence++;
    m.signature = Signature(MPI_BYTE, 1);
    expected += traffic.receives(m);
  }

  const int tag = sameTag ? 7 : MPI_ANY_TAG, early = mine.pick({0, expected / 2, expected});
  std::vector<std::vector<char>> payloads(expected, std::vector<char>(limit + 1));
  std::vector<MPI_Request> requests(early);
  for (int i = 0; i < early; i++)
    MPI_Irecv(payloads[i].data(), limit, MPI_BYTE, MPI_ANY_SOURCE, tag, team.comm, &requests[i]);
  for (const Message &m : traffic.messages)
    if (traffic.sends(m))
      traffic.send(m, Nonblocking);

  std::vector<MPI_Status> late(expected - early);
  for (int i = early; i < expected; i++) {
    MPI_Status &status = late[i - early], found{};
    found.MPI_SOURCE = MPI_ANY_SOURCE, found.MPI_TAG = tag;
    int way = mine.below(3);
    if (way == 0) {
      MPI_Message message;
      MPI_Mprobe(MPI_ANY_SOURCE, tag, team.comm, &message, &found);
      MPI_Mrecv(payloads[i].data(), limit, MPI_BYTE, &message, &status);
      continue;
    }
    if (way == 1)
      MPI_Probe(MPI_ANY_SOURCE, tag, team.comm, &found);
    MPI_Recv(payloads[i].data(), limit, MPI_BYTE, found.MPI_SOURCE, found.MPI_TAG, team.comm,
             &status);
  }
  std::vector<MPI_Status> statuses = complete(requests, mine);
  statuses.insert(statuses.end(), late.begin(), late.end());
  traffic.completeAll();

  std::vector<uint64_t> digests(team.peers);
  std::vector<int> lastTag(team.peers, -1);
  for (int i = 0; i < expected; i++) {
    int source = statuses[i].MPI_SOURCE, bytes;
    team.journal.require(sameTag || statuses[i].MPI_TAG > lastTag.at(source),
                         "a sender's messages arrive in order");
    lastTag[source] = statuses[i].MPI_TAG;
    MPI_Get_count(&statuses[i], MPI_BYTE, &bytes);
    digests.at(source) = scramble(digests[source] + digestOf(payloads[i].data(), bytes));
  }
  for (int source = 0; source < team.peers; source++)
    team.journal.write("all from " + std::to_string(source), digests[source]);

  MPI_Request unmatched;
  MPI_Status status;
  int cancelled;
  MPI_Irecv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, team.comm, &unmatched);
  MPI_Cancel(&unmatched);
  MPI_Wait(&unmatched, &status);
  MPI_Test_cancelled(&status, &cancelled);
  team.journal.require(cancelled, "no message is left over");
  // Between the groups of an intercommunicator too, no later message may meet a wildcard.
  MPI_Barrier(team.comm);
}

void sendAndReceive(const Team &team, Random random) {
  for (int round = 0; round < 4; round++) {
    int bytes = random.messageSize(2 << 20), shift = random.below(team.size);
    Signature signature(random, bytes);
    int to = team.rank + shift, from = team.rank - shift;
    if (random.oneIn(2))
      to %= team.size, from = (from + team.size) % team.size;
    to = to < team.size ? to : MPI_PROC_NULL;
    from = from >= 0 ? from : MPI_PROC_NULL;

    Random mine = random.split().of(team.rank);
    Data out(mine.split(), signature, signature.unitsIn(bytes));
    Data in(mine.split(), signature, signature.unitsIn(bytes));
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    status.MPI_SOURCE = from;
    int way = mine.below(4);
    if (way == 0)
      MPI_Sendrecv(ARGUMENTS(out), to, round, ARGUMENTS(in), from, round, team.comm, &status);
    // MPICH's Isendrecv_replace applies the datatype to data that is packed already.
    else if (way == 1 || (way == 3 && onPlainMpich))
      MPI_Sendrecv_replace(ARGUMENTS(in), to, round, from, MPI_ANY_TAG, team.comm, &status);
    else if (way == 2)
      MPI_Isendrecv(ARGUMENTS(out), to, round, ARGUMENTS(in), from, round, team.comm, &request);
    else
      MPI_Isendrecv_replace(ARGUMENTS(in), to, round, from, round, team.comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    team.journal.require(status.MPI_SOURCE == from, "the status names the source");
    team.journal.write("way " + std::to_string(way), in.buffer.digest());
  }
}

// Round a ring, with the two ends cut into different numbers of partitions.
void sendPartitions(const Team &team, Random random) {
  const int sendParts = random.between(1, 6), receiveParts = random.between(1, 6);
  const int grain = 1 + random.messageSize(64 << 10) / 16, shift = random.below(team.size);
  Random mine = random.of(team.rank);
  Shape ints(MPI_INT, grain);
  Buffer out(mine.split(), ints, sendParts * receiveParts);
  Buffer in(mine.split(), ints, sendParts * receiveParts);
  std::vector<MPI_Request> requests(2);
  MPI_Psend_init(out.data(), sendParts, grain * receiveParts, MPI_INT,
                 (team.rank + shift) % team.size, 0, team.comm, MPI_INFO_NULL, &requests[0]);
  MPI_Precv_init(in.data(), receiveParts, grain * sendParts, MPI_INT,
                 (team.rank + team.size - shift) % team.size, 0, team.comm, MPI_INFO_NULL,
                 &requests[1]);
  for (int round = 0; round < 2; round++) {
    out.refill();
    MPI_Startall(2, requests.data());
    for (int part : mine.permutation(sendParts))
      MPI_Pready(part, requests[0]);
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    team.journal.write("round", in.digest());
  }
  for (MPI_Request &request : requests)
    MPI_Request_free(&request);
}
