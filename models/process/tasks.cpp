#include "models/process/tasks.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <list>
#include <system_error>

#include "models/base/error.h"
#include "models/process/descriptor.h"

namespace swsim {
namespace {

using Status = TaskOutcome::Status;

[[noreturn]] void fail_call(const char* what) {
  throw std::system_error(errno, std::generic_category(), what);
}

/// The end to read and the end to write.
std::pair<Descriptor, Descriptor> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_call("cannot create a pipe");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

int wait_for(pid_t process) {
  int status = 0;
  while (waitpid(process, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

TaskOutcome attempt(const std::function<std::string()>& work) {
  try {
    return {Status::kDone, work()};
  } catch (const Infeasible& error) {
    return {Status::kInfeasible, error.what()};
  } catch (const InputError& error) {
    return {Status::kBadInput, error.what()};
  } catch (const std::bad_alloc&) {
    return {Status::kFailed, "out of memory"};
  } catch (const std::exception& error) {
    return {Status::kFailed, error.what()};
  }
}

/// A number that a child writes and its parent reads.
class SharedNumber {
 public:
  SharedNumber() {
    void* page = mmap(nullptr, sizeof *number_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) fail_call("cannot map memory");
    number_ = new (page) std::atomic<double>(0);
  }
  SharedNumber(const SharedNumber&) = delete;
  ~SharedNumber() { munmap(number_, sizeof *number_); }
  std::atomic<double>& operator*() const { return *number_; }

 private:
  std::atomic<double>* number_;
};

/// One task in its process. It sends back its text, then its status as the last byte.
class RunningTask {
 public:
  RunningTask(const Tasks& tasks, std::size_t index) : index_(index) {
    auto [from_child, to_parent] = make_pipe();
    const pid_t parent = getpid();
    std::fflush(nullptr);
    process_ = fork();
    if (process_ < 0) fail_call("cannot start a process");
    if (process_ == 0) work(tasks, parent, to_parent.get());
    pipe_ = std::move(from_child);
  }
  RunningTask(const RunningTask&) = delete;
  ~RunningTask() {
    if (process_ <= 0) return;
    kill(process_, SIGKILL);
    wait_for(process_);
  }

  std::size_t index() const { return index_; }
  int pipe() const { return pipe_.get(); }
  double share_done() const { return *share_; }

  /// False once the child has closed its end.
  bool receive() { return read_some(pipe_.get(), received_); }

  TaskOutcome outcome() {
    const int status = wait_for(std::exchange(process_, 0));
    if (WIFSIGNALED(status)) {
      const int signal = WTERMSIG(status);
      return {Status::kFailed,
              fmt::format("the process ended with signal {} ({}){}", signal, strsignal(signal),
                          signal == SIGKILL ? ", perhaps for lack of memory" : "")};
    }
    if (status != 0 || received_.empty()) return {Status::kFailed, "the process ended without a result"};
    const auto kind = static_cast<Status>(received_.back());
    received_.pop_back();
    return {kind, std::move(received_)};
  }

 private:
  [[noreturn]] void work(const Tasks& tasks, pid_t parent, int pipe) const noexcept {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    const TaskOutcome outcome =
        attempt([&] { return tasks.work(index_, [&](double share) { *share_ = share; }); });
    _exit(write_all(pipe, outcome.text + static_cast<char>(outcome.status)) ? 0 : 1);
  }

  std::size_t index_;
  SharedNumber share_;
  pid_t process_ = 0;
  Descriptor pipe_;
  std::string received_;
};

}  // namespace

const std::string& TaskOutcome::value() const {
  if (status == Status::kInfeasible) throw Infeasible(text);
  if (status == Status::kBadInput) throw InputError(text);
  if (status == Status::kFailed) throw SimulationFault(text);
  return text;
}

void run_tasks(const Tasks& tasks) {
  constexpr int kTickMilliseconds = 200;
  std::list<RunningTask> running;
  std::size_t started = 0;
  const auto start_more = [&] {
    while (started < tasks.count && std::ssize(running) < std::max(tasks.jobs, 1))
      running.emplace_back(tasks, started++);
  };
  start_more();
  if (tasks.meanwhile) tasks.meanwhile();
  for (; !running.empty(); start_more()) {
    std::vector<pollfd> pipes;
    for (const RunningTask& task : running) pipes.push_back({task.pipe(), POLLIN, 0});
    if (poll(pipes.data(), pipes.size(), kTickMilliseconds) < 0 && errno != EINTR) fail_call("cannot wait");

    double shares = 0;
    auto task = running.begin();
    for (const pollfd& pipe : pipes) {
      if (pipe.revents != 0 && !task->receive()) {
        tasks.finish(task->index(), task->outcome());
        task = running.erase(task);
      } else {
        shares += (task++)->share_done();
      }
    }
    if (tasks.progress) tasks.progress(static_cast<double>(started - running.size()) + shares);
  }
}

}  // namespace swsim
