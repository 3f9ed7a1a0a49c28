#include "io/background.h"

#include "base/thread.h"
#include "host/status.h"
#include "p2p/wait.h"

#include <deque>

namespace weft::io {
namespace {

// Handing less than this to another thread takes longer than moving it.
constexpr std::size_t small_access = 16 << 10;

struct Job {
  void run() {
    try {
      moved = access->finish(access->perform());
    } catch (const std::exception &) {
      failure = current_error();
    }
  }

  std::unique_ptr<Access> access;
  std::size_t moved = 0;
  std::optional<Error> failure{};
  std::optional<pthread_t> worker{}; // if it ends after this job
  std::atomic<bool> done = false;
};

bool is_better_done_now(const Access &access) {
  // Converting may call the user's functions, and a coordinator's lock takes messages. Both expect
  // a thread that acts as the rank.
  if ((access.converts() && access.direction == Direction::Read) ||
      (access.setting.atomic && access.setting.locks != nullptr))
    return true;
  return access.range().size() <= small_access && !access.setting.atomic;
}

} // namespace

// The worker lives as long as there are jobs.
class Background::Queue {
public:
  explicit Queue(Endpoint &owner) : owner_(owner) {}

  // False if there is no thread to be had.
  bool take(std::shared_ptr<Job> job) {
    const std::lock_guard guard(mutex_);
    if (jobs_.empty() && !try_start_thread("weft-io", [this] { work(); }))
      return false;
    jobs_.push_back(std::move(job));
    return true;
  }

  std::atomic<int> pending = 0; // requests

private:
  void work() {
    std::unique_lock guard(mutex_);
    while (!jobs_.empty()) {
      const std::shared_ptr<Job> job = jobs_.front();
      guard.unlock();
      job->run();
      guard.lock();
      jobs_.pop_front();
      if (jobs_.empty())
        job->worker = pthread_self();
      // The release pairs with the acquire in Background::Request::advance().
      job->done.store(true, std::memory_order_release);
      owner_.wake();
    }
  }

  Endpoint &owner_;
  std::mutex mutex_;
  std::deque<std::shared_ptr<Job>> jobs_; // the first is under way
};

class Background::Request : public Operation {
public:
  Request(std::shared_ptr<Job> job, std::shared_ptr<Queue> queue)
      : job_(std::move(job)), queue_(std::move(queue)) {}

  void start() override { queue_->pending.fetch_add(1); }
  bool advance() override {
    if (!job_->done.load(std::memory_order_acquire))
      return false;
    if (const std::optional<pthread_t> worker = job_->worker)
      pthread_join(*worker, nullptr);
    job_->access.reset();
    queue_->pending.fetch_sub(1);
    if (const std::optional<Error> &failure = job_->failure)
      throw Error(*failure);
    return true;
  }
  void cancel() override {} // which the standard lets fail
  void fill_status(MPI_Status *status) const override {
    set_status(status, MPI_ANY_SOURCE, MPI_ANY_TAG, job_->moved);
  }
  std::string describe() const override { return call_; }
  bool may_be_abandoned() const override { return true; }

private:
  std::shared_ptr<Job> job_;
  std::shared_ptr<Queue> queue_;
  const char *call_ = current_call;
};

Background::Background(Endpoint &owner) : owner_(owner), queue_(std::make_shared<Queue>(owner)) {}

MPI_Request Background::start(std::unique_ptr<Access> access, int scope) {
  const auto job = std::make_shared<Job>(std::move(access));
  if (is_better_done_now(*job->access) || !queue_->take(job)) {
    job->run();
    job->done = true;
  }
  return submit(owner_, std::make_unique<Request>(job, queue_), scope);
}

void Background::settle() {
  wait_until(owner_, [&] { return queue_->pending.load() == 0; }, {.rings_no_bell = true});
}

} // namespace weft::io
