#include "diagnostics/deadlock.h"

#include "base/clock.h"
#include "base/process.h"
#include "diagnostics/hang_report.h"
#include "diagnostics/stillness.h"
#include "net/control.h"

#include <mutex>

namespace weft {
namespace {

constexpr int last_wave = 3;
constexpr Nanoseconds wave_interval = 450 * millisecond;

// Wave 0 goes only to the process that last objected, so that a healthy job sends few messages.
struct StillnessQuestion {
  int wave;
};

struct StillnessAnswer {
  bool is_still;
  std::int64_t frames_under_way; // sent less received
};

class DeadlockProof final : public ControlListener {
public:
  // On process 0.
  void advance() {
    const std::unique_lock guard(mutex_, std::try_to_lock);
    if (!guard || unanswered_ != 0 || now() < next_wave_)
      return;
    wave_ = has_objection_ || frames_under_way_ != 0 ? 0 : wave_ + 1;
    if (wave_ > last_wave)
      end_job_with_report("deadlock: no rank can go on, and no message is under way");
    has_objection_ = false;
    frames_under_way_ = 0;
    // Wave 0 ends at once if it is this process that objects.
    count(process.rank, answer({wave_}));
    for (int other = 1; other < process.size && !has_objection_; ++other)
      if (wave_ != 0 || other == objector_) {
        ++unanswered_;
        send_control(other, ControlKind::DeadlockQuestion, StillnessQuestion{wave_});
      }
  }

private:
  StillnessAnswer answer(StillnessQuestion question) {
    const std::optional<Stillness> earlier = std::exchange(last_, Stillness::now());
    if (!last_ || (question.wave > 1 && !(earlier && last_->continues(*earlier))))
      return {false, 0};
    return {true, question.wave != 0
                      ? last_->message_counts().sent - last_->message_counts().received
                      : 0};
  }

  void count(int sender, StillnessAnswer given) {
    has_objection_ |= !given.is_still;
    objector_ = given.is_still || sender == 0 ? objector_ : sender;
    frames_under_way_ += given.frames_under_way;
    const bool is_last = !has_objection_ && (wave_ == 0 || wave_ == last_wave);
    next_wave_ = now() + (is_last ? 0 : wave_interval);
  }

  void receive(int sender, ControlKind kind, ControlPayload payload) override {
    const std::lock_guard guard(mutex_);
    if (kind == ControlKind::DeadlockQuestion)
      return send_control(sender, ControlKind::DeadlockAnswer,
                          answer(load_as<StillnessQuestion>(payload.data())));
    count(sender, load_as<StillnessAnswer>(payload.data()));
    --unanswered_;
  }

  std::mutex mutex_;
  std::optional<Stillness> last_;
  // Process 0's.
  int wave_ = 0;
  int unanswered_ = 0;
  int objector_ = 1;
  bool has_objection_ = true;
  std::int64_t frames_under_way_ = 0;
  Nanoseconds next_wave_ = 0;
};

// Never destroyed: the progress thread may look while the program exits.
DeadlockProof &deadlock_proof = *new DeadlockProof;

} // namespace

void start_deadlock_checks() {
  deadlock_proof.listen_for({ControlKind::DeadlockQuestion, ControlKind::DeadlockAnswer});
}

void check_for_deadlock() {
  if (process.rank == 0)
    deadlock_proof.advance();
}

} // namespace weft
