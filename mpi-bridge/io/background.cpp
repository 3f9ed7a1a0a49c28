#include "io/background.h"

#include "base/thread.h"
#include "host/status.h"
#include "p2p/wait.h"

#include <deque>
#include <thread>

namespace weft::io {
namespace {

// Handing less than this to another thread takes longer than moving it.
constexpr std::size_t small_access = 16 << 10;
constexpr int worker_limit = 8;

struct Job {
  void run() {
    try {
      moved = access->finish(access->perform());
    } catch (const std::exception &) {
      failure = current_error();
    }
    // The release pairs with the acquire in FileOperation::advance().
    done.store(true, std::memory_order_release);
  }

  Endpoint &owner;
  std::unique_ptr<Access> access;
  std::size_t moved = 0;
  std::optional<Error> failure{};
  std::atomic<bool> done = false;
};

// A worker lives as long as there are jobs. Any thread may call anything.
class Workers {
public:
  // False if there is no thread to be had.
  bool take(std::shared_ptr<Job> job) {
    const std::lock_guard guard(mutex_);
    if (running_ < worker_limit && start_worker())
      ++running_;
    if (running_ != 0)
      jobs_.push_back(std::move(job));
    return running_ != 0;
  }

private:
  bool start_worker() {
    const std::optional<pthread_t> thread = try_start_thread("weft-io", [this] { work(); });
    if (thread)
      pthread_detach(*thread);
    return thread.has_value();
  }

  void work() {
    while (const std::shared_ptr<Job> job = next_job()) {
      job->run();
      job->owner.wake();
    }
  }

  std::shared_ptr<Job> next_job() {
    const std::lock_guard guard(mutex_);
    if (jobs_.empty()) {
      --running_;
      return nullptr;
    }
    std::shared_ptr<Job> job = std::move(jobs_.front());
    jobs_.pop_front();
    return job;
  }

  std::mutex mutex_;
  std::deque<std::shared_ptr<Job>> jobs_;
  int running_ = 0;
};

// Never destroyed: a worker may still be ending while the program exits.
Workers &workers() {
  static auto *const instance = new Workers;
  return *instance;
}

class FileOperation : public Operation {
public:
  FileOperation(std::shared_ptr<Job> job, PendingCount pending)
      : job_(std::move(job)), pending_(std::move(pending)) {}

  void start() override { pending_->fetch_add(1); }
  bool advance() override {
    if (!job_->done.load(std::memory_order_acquire))
      return false;
    job_->access.reset();
    pending_->fetch_sub(1);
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
  PendingCount pending_;
  const char *call_ = current_call;
};

bool is_better_done_now(const Access &access) {
  // Converting may call the user's functions, which expect the rank's own thread.
  if (access.converts() && access.direction == Direction::Read)
    return true;
  return access.range().size() <= small_access && !access.setting.atomic &&
         !access.setting.writes_lock;
}

} // namespace

MPI_Request start_in_background(Endpoint &owner, std::unique_ptr<Access> access,
                                PendingCount pending, int scope) {
  const auto job = std::make_shared<Job>(owner, std::move(access));
  if (is_better_done_now(*job->access) || !workers().take(job))
    job->run();
  return submit(owner, std::make_unique<FileOperation>(job, std::move(pending)), scope);
}

} // namespace weft::io
