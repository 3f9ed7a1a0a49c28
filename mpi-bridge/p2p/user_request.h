// Requests that the user has a handle for, and the pool from which an endpoint takes them.
#pragma once

#include "base/assertion.h"
#include "host/handles.h"
#include "p2p/request.h"

#include <optional>
#include <vector>

namespace weft {

// Aligned, so that no other thread's data shares a line with it.
struct alignas(cache_line) UserRequest : Request {
  UserRequest(Endpoint &endpoint, MPI_Request own_handle);
  ~UserRequest();
  UserRequest(const UserRequest &) = delete;
  UserRequest &operator=(const UserRequest &) = delete;

  // Throws MPI_ERR_REQUEST unless the handle is one of Weft's that is in use.
  WEFT_INLINE static UserRequest &of(MPI_Request handle);

  Endpoint &home; // whose pool it is from
  const MPI_Request handle;
  int scope = 0;       // the communicator or window whose error handler applies
  bool active = false; // started, and not yet seen complete by the user
  bool persistent = false;
  bool is_every_finished_send = false; // see RequestPool::finished_send()
  bool abandoned = false;              // freed by the user before it completed
  SendMode mode = SendMode::Standard;  // of a persistent send
  DatatypeHold persistent_hold;
  std::weak_ptr<const void> comm; // of a persistent request
  UserRequest *next_in_list = nullptr;
  std::unique_ptr<Operation> operation;
  std::unique_ptr<Error> failure;       // what the operation threw
  UnexpectedMessage *message = nullptr; // from a matching probe
};

// Under the endpoint's lock. It grows by chunks, which a process-wide table finds from a handle.
class RequestPool {
public:
  static constexpr std::uint32_t chunk_size = 32;
  // For the whole process. A leak of requests reaches this before it exhausts the memory.
  static constexpr std::uint32_t chunk_limit = 1 << 18;

  WEFT_INLINE UserRequest &take(Endpoint &owner, int scope) {
    if (free_ == nullptr) [[unlikely]]
      grow(owner);
    UserRequest &request = *std::exchange(free_, free_->next_in_list);
    request.owner.set(owner);
    request.scope = scope;
    request.active = true;
    ++taken_;
    return request;
  }

  // One request stands for all sends that were complete when they started, as in MPICH. So programs
  // that never wait for their small sends do not run out.
  WEFT_INLINE MPI_Request finished_send(Endpoint &owner) {
    if (finished_send_ == MPI_REQUEST_NULL) [[unlikely]]
      make_finished_send(owner);
    return finished_send_;
  }

  // The request is complete or was never started.
  WEFT_INLINE void give_back(UserRequest &request) {
    WEFT_ASSERT(!request.is_every_finished_send);
    if (request.operation != nullptr || request.abandoned || request.persistent) [[unlikely]]
      clear_extras(request);
    request.kind = Request::Kind::Unused;
    request.next_in_list = std::exchange(free_, &request);
    --taken_;
  }

  // Gives the request back as soon as it is complete.
  void abandon(UserRequest &request);
  void collect_abandoned();

  std::size_t abandoned() const { return abandoned_count_; }
  std::size_t taken() const { return taken_; }
  // One that the user started and that is not complete, or null.
  const UserRequest *find_incomplete() const;

  // The same request if it is one of this pool's, or else null.
  const UserRequest *find_own(const Request *request) const;

  WEFT_INLINE static UserRequest *find(MPI_Request handle) {
    const std::uint32_t index = handle_index(handle, MPI_REQUEST_NULL);
    UserRequest *chunk = all_chunks_.get(index / chunk_size);
    return chunk != nullptr ? chunk + index % chunk_size : nullptr;
  }

private:
  WEFT_COLD void grow(Endpoint &owner);
  WEFT_COLD void make_finished_send(Endpoint &owner);
  static void clear_extras(UserRequest &request);

  static inline constinit SparseArray<UserRequest, chunk_limit> all_chunks_;

  MPI_Request finished_send_ = MPI_REQUEST_NULL;
  UserRequest *free_ = nullptr;
  UserRequest *abandoned_ = nullptr;
  std::size_t taken_ = 0;
  std::size_t abandoned_count_ = 0;
  std::size_t next_collection_ = 0;
  std::vector<UserRequest *> chunks_;
};

WEFT_INLINE UserRequest &UserRequest::of(MPI_Request handle) {
  UserRequest *request = RequestPool::find(handle);
  if (request == nullptr || request->kind == Kind::Unused || request->kind == Kind::Message ||
      request->abandoned) [[unlikely]]
    fail(MPI_ERR_REQUEST, "%#x is not a request, or has been completed or freed already", handle);
  return *request;
}

// Such as "a receive from rank 3 with tag 7".
std::string describe(const Request &request);
// Such as "from any rank with tag 7".
std::string describe_pattern(const Envelope &pattern);

} // namespace weft
