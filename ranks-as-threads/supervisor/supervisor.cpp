#include "supervisor/supervisor.h"

#include "base/error.h"
#include "host/launcher.h"
#include "linkage.h"

#include <algorithm>
#include <chrono>
#include <climits>
#include <cstring>
#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace weft::ranks {
namespace {

using namespace std::chrono_literals;

// MPICH makes stdout unbuffered, so one line may be many writes. Others' output waits this long for
// the rest, which keeps both the line and the order.
constexpr auto patience_with_line = 20ms;
// Output gathers for longer the longer it has been coming, unless it would soon fill its pipe.
constexpr int reads_per_gathering_ms = 4, longest_gathering_ms = 8;
constexpr std::size_t long_read = 16 << 10;
// While a rank has ended without MPI, the others' state is looked at this often.
constexpr int start_check_ms = 50;

void require(bool success, const char *what) {
  if (!success)
    refuse("cannot %s for a rank: %s; check `ulimit -n` and `ulimit -u`", what, strerror(errno));
}

bool becomes_readable(int descriptor, std::chrono::steady_clock::time_point deadline) {
  const auto left = ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
  pollfd event{descriptor, POLLIN, 0};
  return left > 0ms && poll(&event, 1, static_cast<int>(left.count())) > 0;
}

void write_all(int descriptor, std::string_view bytes) {
  for (ssize_t size = 0; !bytes.empty() && size >= 0; bytes.remove_prefix(std::max(size, 0L)))
    size = write(descriptor, bytes.data(), bytes.size());
}

} // namespace

Supervisor::Supervisor(PmiRelay &relay, int first_rank, const std::vector<RankStart> &starts)
    : relay_(relay), first_rank_(first_rank) {
  for (const RankStart &each : starts)
    children_.push_back({each});
}

// All are opened before the first rank starts, so that each can close the others'.
void Supervisor::open_links() {
  getrlimit(RLIMIT_NOFILE, &file_limit_);
  const rlimit raised{file_limit_.rlim_max, file_limit_.rlim_max};
  setrlimit(RLIMIT_NOFILE, &raised);
  for (int index = 0; Child & child : children_) {
    for (const LinkKind kind : {Output, Errors, Lifeline})
      require(pipe(child.links[kind].data()) == 0, "make a pipe");
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, child.links[Pmi].data()) == 0, "make a socket");
    relay_.connect(index++, child.links[Pmi][0]);
  }
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &signal_mask_);
  std::signal(SIGCHLD, SIG_DFL);
  require((signals_ = signalfd(-1, &all, SFD_NONBLOCK)) >= 0, "watch signals");
}

void Supervisor::enter(int index) const {
  const Child &own = children_[index];
  // As under mpiexec, but in one session: the scheduler gives each session a share of its own, and
  // then a rank that yields does not let the others run.
  setpgid(0, 0);
  // Only the supervisor keeps the two ends. If it is killed, the kernel closes one and signals the
  // owner of the other, so the rank and its children go too.
  for (const int end : own.links[Lifeline]) {
    fcntl(end, F_SETSIG, SIGKILL);
    fcntl(end, F_SETOWN, -getpid());
    fcntl(end, F_SETFL, O_ASYNC);
  }
  if (first_rank_ + index != 0) {
    close(STDIN_FILENO);
    open("/dev/null", O_RDONLY);
  }
  dup2(own.links[Output][1], STDOUT_FILENO);
  dup2(own.links[Errors][1], STDERR_FILENO);
  if (relay_.launcher() >= 0)
    dup2(own.links[Pmi][1], relay_.launcher());
  for (const Child &child : children_)
    for (const Link &link : child.links)
      close(link[0]), close(link[1]);
  close(signals_);
  setrlimit(RLIMIT_NOFILE, &file_limit_);
  if (own.start.cpus)
    sched_setaffinity(0, sizeof(cpu_set_t), &*own.start.cpus);
  // Handlers go, as in exec.
  for (int number = 1; number < NSIG; ++number)
    if (struct sigaction old{}; sigaction(number, nullptr, &old) == 0 &&
                                old.sa_handler != SIG_IGN && old.sa_handler != SIG_DFL)
      std::signal(number, SIG_DFL);
  sigprocmask(SIG_SETMASK, &signal_mask_, nullptr);
}

int Supervisor::run() {
  open_links();
  for (int index = 0; Child & child : children_)
    require((child.pid = start(index++, child.start.environment)) > 0, "start a process");
  for (const Child &child : children_)
    for (const LinkKind kind : {Output, Errors, Pmi})
      close(child.links[kind][1]);
  // Like mpiexec, this also waits for a rank's children that can still write.
  const auto is_active = [](const Child &child) {
    return child.pid != 0 || child.links[Output][0] >= 0 || child.links[Errors][0] >= 0;
  };
  while (std::ranges::any_of(children_, is_active)) {
    serve_links(skipper_ ? start_check_ms : -1);
    take_signals();
    check_start_of_mpi();
  }
  sigprocmask(SIG_SETMASK, &signal_mask_, nullptr);
  return status_;
}

// The links of each rank that come before its lifeline, and then the signals.
std::vector<pollfd> Supervisor::awaited_events() const {
  std::vector<pollfd> events;
  for (const Child &child : children_)
    for (const LinkKind kind : {Output, Errors, Pmi})
      events.push_back({child.links[kind][0], POLLIN, 0});
  events.push_back({signals_, POLLIN, 0});
  return events;
}

// Each piece of output wakes three processes on its way to the user, and they take the ranks'
// cores. So what a rank prints without pause is left to gather in its pipe. Anything else ends that
// at once, and is served after it, which keeps the order. False if nothing has gathered.
bool Supervisor::let_output_gather() {
  const int pause = std::min(talker_.streak / reads_per_gathering_ms, longest_gathering_ms);
  // Another process of the job could print in between, or have this one killed.
  if (pause == 0 || host::number_in_environment("PMI_SIZE") > 1)
    return false;
  std::vector<pollfd> events = awaited_events();
  pollfd &own = events[talker_.index * Lifeline + talker_.kind];
  pollfd gathered = std::exchange(own, {-1, 0, 0});
  poll(events.data(), events.size(), pause);
  if (poll(&gathered, 1, 0) <= 0) {
    talker_.streak = 0;
    return false;
  }
  read_link(talker_.index, talker_.kind);
  return true;
}

// False if no link was ready.
bool Supervisor::serve_links(int timeout) {
  const bool has_gathered = let_output_gather();
  std::vector<pollfd> events = awaited_events();
  const int ready = poll(events.data(), events.size(), has_gathered ? 0 : timeout);
  for (int at = 0; at + 1 < std::ssize(events); ++at)
    if (events[at].revents != 0)
      read_link(at / Lifeline, static_cast<LinkKind>(at % Lifeline));
  return has_gathered || ready > (events.back().revents != 0 ? 1 : 0);
}

void Supervisor::read_link(int index, LinkKind kind) {
  int &link = children_[index].links[kind][0];
  std::array<char, 1 << 16> bytes;
  const auto deadline = std::chrono::steady_clock::now() + patience_with_line;
  std::size_t size = 0;
  ssize_t more = 0;
  while ((more = read(link, &bytes[size], bytes.size() - size)) > 0 &&
         (size += more) < bytes.size() && bytes[size - 1] != '\n' &&
         becomes_readable(link, deadline)) {
  }
  if (more <= 0)
    close(std::exchange(link, -1));
  if (kind != Pmi) {
    const bool goes_on = talker_.index == index && talker_.kind == kind && size < long_read;
    talker_ = {index, kind, goes_on ? std::min(talker_.streak, INT_MAX - 1) + 1 : 0};
    return write_all(kind == Output ? STDOUT_FILENO : STDERR_FILENO, {bytes.data(), size});
  }
  if (is_ending_)
    return;
  if (const std::optional<int> status = relay_.serve(index, {bytes.data(), size}))
    end_job(*status, 0, "");
}

void Supervisor::take_signals() {
  for (signalfd_siginfo got; read(signals_, &got, sizeof got) > 0;)
    for (const Child &child : children_)
      if (got.ssi_signo != SIGCHLD && child.pid != 0 && killpg(child.pid, got.ssi_signo) != 0)
        kill(child.pid, got.ssi_signo); // it has no group yet
  for (int index = 0, status = 0; index < std::ssize(children_); ++index)
    if (const pid_t pid = children_[index].pid; pid != 0 && waitpid(pid, &status, WNOHANG) > 0)
      note_end(index, status);
}

void Supervisor::note_end(int index, int status) {
  Child &child = children_[index];
  // Its last request may be an abort.
  while (child.links[Pmi][0] >= 0 &&
         becomes_readable(child.links[Pmi][0], std::chrono::steady_clock::now() + 1ms))
    read_link(index, Pmi);
  const int rank = first_rank_ + index, code = WEXITSTATUS(status);
  const RankPhase phase = phase_of(index);
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  if (phase == RankPhase::Failing)
    end_job(code, signal, "");
  if (signal != 0 || phase == RankPhase::Running) {
    explain_failure(rank, signal);
    end_job(std::max(code, 1), signal,
            signal ? "" : format("rank %d: ended with status %d before MPI_Finalize", rank, code));
  }
  if (phase == RankPhase::BeforeInit && !skipper_)
    skipper_ = {rank, code};
  status_ |= code; // as mpiexec combines them
  child.pid = 0;
  // What it has left running in the background may stay.
  for (const int end : child.links[Lifeline])
    fcntl(end, F_SETFL, 0);
}

// All ranks may do without MPI, but those that start it would wait for the others for ever.
void Supervisor::check_start_of_mpi() {
  for (int index = 0; skipper_ && index < std::ssize(children_); ++index)
    if (phase_of(index) == RankPhase::Running)
      end_job(std::max(skipper_->second, 1), 0,
              format("rank %d: ended with status %d before MPI_Init", skipper_->first,
                     skipper_->second));
}

void Supervisor::end_job(int status, int signal, const std::string &message) {
  is_ending_ = true;
  for (const Child &child : children_)
    if (child.pid != 0)
      killpg(child.pid, SIGKILL), kill(child.pid, SIGKILL);
  // A process that has left its group may write for ever.
  for (int turn = 0; turn < 16 && serve_links(0);)
    ++turn;
  if (!message.empty())
    print_message(message);
  let_launcher_read_output();
  if (signal == 0) {
    relay_.abort(status);
  } else {
    // The launcher then reports the signal as it would for the rank.
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    std::signal(signal, SIG_DFL);
    sigset_t none{};
    sigprocmask(SIG_SETMASK, &none, nullptr);
    raise(signal);
  }
  _exit(status);
}

} // namespace weft::ranks
