#include "p2p/user_request.h"

#include "p2p/operation.h"

#include <bit>
#include <span>

namespace weft {
namespace {

std::mutex growing;
std::uint32_t chunks_made = 1; // the first would hold MPI_REQUEST_NULL

std::string wildcard_or(int value, int wildcard, const char *noun) {
  return value == wildcard ? format("any %s", noun) : format("%s %d", noun, value);
}

} // namespace

UserRequest::UserRequest(Endpoint &endpoint, MPI_Request own_handle)
    : Request(endpoint), home(endpoint), handle(own_handle) {}

UserRequest::~UserRequest() = default;

void RequestPool::grow(Endpoint &owner) {
  chunks_.reserve(std::bit_ceil(chunks_.size() + 1));
  const std::lock_guard guard(growing);
  if (chunks_made == chunk_limit)
    fail(MPI_ERR_OTHER, "too many requests; a process can have %u at once",
         (chunk_limit - 1) * chunk_size);
  UserRequest *chunk = std::allocator<UserRequest>().allocate(chunk_size);
  for (std::uint32_t index = 0; index < chunk_size; ++index) {
    new (chunk + index)
        UserRequest(owner, MPI_REQUEST_NULL + static_cast<int>(chunks_made * chunk_size + index));
    chunk[index].next_in_list = index + 1 < chunk_size ? chunk + index + 1 : nullptr;
  }
  all_chunks_.set(chunks_made, chunk);
  ++chunks_made;
  chunks_.push_back(chunk);
  free_ = chunk;
}

void RequestPool::make_finished_send(Endpoint &owner) {
  UserRequest &request = take(owner, 0);
  request.reset_as_send();
  request.is_every_finished_send = true;
  finished_send_ = request.handle;
  --taken_;
}

void RequestPool::clear_extras(UserRequest &request) {
  request.abandoned = false;
  request.persistent = false;
  request.persistent_hold = {};
  request.comm.reset();
  request.failure.reset();
  request.operation.reset();
}

void RequestPool::abandon(UserRequest &request) {
  if (request.is_complete()) {
    give_back(request);
    return;
  }
  request.abandoned = true;
  if (request.operation != nullptr)
    return; // advance_operations gives it back
  request.next_in_list = std::exchange(abandoned_, &request);
  // Doubling keeps the cost per request constant.
  if (++abandoned_count_ > next_collection_)
    collect_abandoned();
}

void RequestPool::collect_abandoned() {
  for (UserRequest **link = &abandoned_; *link != nullptr;) {
    UserRequest &request = **link;
    if (request.is_complete()) {
      *link = request.next_in_list;
      --abandoned_count_;
      give_back(request);
    } else {
      link = &request.next_in_list;
    }
  }
  next_collection_ = 2 * abandoned_count_ + chunk_size;
}

const UserRequest *RequestPool::find_incomplete() const {
  for (const UserRequest *chunk : chunks_)
    for (const UserRequest &request : std::span(chunk, chunk_size))
      if (!request.is_complete() && !request.abandoned)
        return &request;
  return nullptr;
}

const UserRequest *RequestPool::find_own(const Request *request) const {
  for (const UserRequest *chunk : chunks_)
    if (std::less_equal<const Request *>()(chunk, request) &&
        std::less_equal<const Request *>()(request, chunk + chunk_size - 1))
      return static_cast<const UserRequest *>(request);
  return nullptr;
}

std::string describe_pattern(const Envelope &pattern) {
  return format("from %s with %s", wildcard_or(pattern.source, MPI_ANY_SOURCE, "rank").c_str(),
                wildcard_or(pattern.tag, MPI_ANY_TAG, "tag").c_str());
}

std::string describe(const Request &request) {
  switch (request.kind) {
  case Request::Kind::Send:
    return format("a send of %zu bytes to rank %d with tag %d", request.size, request.route.rank,
                  request.route.envelope.tag);
  case Request::Kind::Operation:
    return static_cast<const UserRequest &>(request).operation->describe();
  default:
    return "a receive " + describe_pattern(request.envelope);
  }
}

} // namespace weft
