// A long buffer that a channel's transport is moving. It deletes itself when that is done.
#pragma once

#include "net/framer.h"

namespace weft::net {

class BufferOperation : public Completion {
public:
  // `transfer` may be null.
  BufferOperation(Framer &framer, int remote_process, Transfer *transfer)
      : framer_(framer), transfer_(transfer) {
    process = remote_process;
    framer.note_pending();
  }
  virtual ~BufferOperation() = default;

  void complete() override {
    framer_.note_finished();
    if (transfer_ != nullptr)
      transfer_->on_done(*transfer_, false);
    delete this;
  }

private:
  Framer &framer_;
  Transfer *transfer_;
};

} // namespace weft::net
