// Buffered sends. The attached memory only sets how much may be in flight: the copies live on the
// heap, so that they can outlast a region.
#pragma once

#include "p2p/request.h"

#include <memory>
#include <mutex>

namespace weft {

// Any thread of the owning rank may call anything.
class AttachedBuffer {
public:
  struct Memory {
    void *address;
    MPI_Count size;
  };

  bool is_attached() const { return attached_; }
  void attach(Endpoint &owner, Memory memory);
  // Waits until the buffered messages have left.
  Memory detach(Endpoint &owner);

  // Copies the message and returns. Throws MPI_ERR_BUFFER if there is no room.
  void send(Endpoint &owner, const Route &route, const Buffer &buffer);

  // Done when the messages that are in the buffer now have left it.
  std::unique_ptr<Operation> make_flush(Endpoint &owner);
  void flush(Endpoint &owner);

  struct Ledger;

private:
  bool attached_ = false;
  Memory memory_{};
  std::shared_ptr<Ledger> ledger_;
};

} // namespace weft
