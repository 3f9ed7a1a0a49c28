// Partitioned communication. Each of the sender's partitions travels as a message of its own as
// soon as it is ready, in a context that the two requests agree on when they are made.
#pragma once

#include "p2p/operation.h"

#include <deque>

namespace weft {

class Partitioned : public Operation {
public:
  // Throws MPI_ERR_ARG.
  void check_partition(int partition) const;

protected:
  // What the sender tells the receiver first.
  struct Plan {
    Context context;
    std::uint64_t partitions;
    std::uint64_t partition_size;
  };

  struct Contact;

  // `first` is the first partition.
  Partitioned(Endpoint &owner, const Buffer &first, int partitions);

  Buffer partition(int index) const { return first_.slice(index * first_.count, first_.count); }
  bool are_pieces_complete();

  Endpoint &owner_;
  Buffer first_;
  DatatypeHold hold_;
  int partitions_;
  std::deque<Request> pieces_; // one for each of the sender's partitions
  std::size_t complete_pieces_ = 0;
};

class PartitionedSend : public Partitioned {
public:
  // `route` is null for MPI_PROC_NULL. `fresh` is a context for this request alone.
  PartitionedSend(Endpoint &owner, const Route *route, Context fresh, const Buffer &first,
                  int partitions);

  // The caller holds the owner's lock.
  void mark_ready(int partition);

  void start() override;
  bool advance() override { return ready_count_ == partitions_ && are_pieces_complete(); }
  std::string describe() const override;

private:
  std::optional<Route> route_;
  std::vector<bool> ready_;
  int ready_count_ = 0;
};

class PartitionedReceive : public Partitioned {
public:
  // `pattern` is null for MPI_PROC_NULL.
  PartitionedReceive(Endpoint &owner, const Envelope *pattern, const Buffer &first, int partitions);
  ~PartitionedReceive() override;

  // The caller holds the owner's lock, and the request is active.
  bool has_arrived(int partition);

  void start() override;
  bool advance() override;
  void fill_status(MPI_Status *status) const override;
  std::string describe() const override;

private:
  void post_pieces();
  std::size_t total_size() const { return plan_.partitions * plan_.partition_size; }

  Envelope pattern_{0, MPI_PROC_NULL, MPI_ANY_TAG};
  std::shared_ptr<Contact> contact_;
  Plan plan_{};
  bool posted_ = false;
  Bytes staging_; // when the sender's partitions cannot be received in place
  std::vector<bool> unpacked_;
};

} // namespace weft
