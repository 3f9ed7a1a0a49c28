// A long buffer that a channel's transport is moving. It deletes itself when that is done.
#pragma once

#include "base/copy.h"
#include "net/channel.h"

namespace weft::net {

class Channel::BufferOperation final : public Completion {
public:
  BufferOperation(Channel &channel, int remote, Transfer &transfer)
      : BufferOperation(channel, remote, &transfer, false) {}
  // Without a transfer, the bytes are dropped.
  BufferOperation(Channel &channel, int remote, Transfer *transfer, bool is_fetch)
      : channel_(channel), transfer_(transfer), is_fetch_(is_fetch) {
    process = remote;
    channel.note_pending();
  }

  // Where to receive `size` bytes, which may be more than the transfer takes.
  std::span<std::byte> room_for(std::size_t size) {
    if (transfer_ != nullptr && transfer_->size == size)
      return {transfer_->data, size};
    whole_ = std::make_unique_for_overwrite<std::byte[]>(size);
    return {whole_.get(), size};
  }

  void complete() override {
    channel_.note_finished();
    channel_.running_fetches_ -= is_fetch_ ? 1 : 0;
    if (transfer_ != nullptr) {
      if (whole_ != nullptr)
        copy_bytes(transfer_->data, whole_.get(), transfer_->size);
      transfer_->on_done(*transfer_, false);
    }
    delete this;
  }

private:
  Channel &channel_;
  Transfer *transfer_;
  bool is_fetch_;
  std::unique_ptr<std::byte[]> whole_;
};

} // namespace weft::net
