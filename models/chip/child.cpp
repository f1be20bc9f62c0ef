#include "models/chip/child.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "models/base/error.h"

namespace swsim {
namespace {

enum class Message : char { kProgress, kResults, kInfeasible, kInputError, kFault };

/// One end of the pipe. Both processes run the same program, so plain values travel as their bytes.
class Channel {
 public:
  struct Closed {};

  Channel(int descriptor, bool writes) : file_(fdopen(descriptor, writes ? "w" : "r")), writes_(writes) {}
  ~Channel() { std::fclose(file_); }
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  template <class T>
  void pass(T& value) {
    pass_bytes(&value, sizeof value);
  }

  template <class Sequence>
  void pass_all(Sequence& values) {
    pass_size(values);
    pass_bytes(values.data(), values.size() * sizeof values[0]);
  }

  void pass_results(std::vector<LaunchResult>& results) {
    pass_size(results);
    for (LaunchResult& result : results) {
      pass(result.breakdown);
      for (std::int64_t* number : {&result.cycles, &result.instructions, &result.dram_read_bytes,
                                   &result.dram_write_bytes, &result.ldm_peak_bytes}) {
        pass(*number);
      }
      pass_all(result.compute_cycles);
      pass_all(result.timeline);
    }
  }

  void flush() { std::fflush(file_); }

 private:
  template <class Sequence>
  void pass_size(Sequence& values) {
    std::size_t size = values.size();
    pass(size);
    values.resize(size);
  }

  void pass_bytes(void* bytes, std::size_t size) {
    for (std::size_t done = 0; done < size;) {
      char* const rest = static_cast<char*>(bytes) + done;
      done += writes_ ? std::fwrite(rest, 1, size - done, file_) : std::fread(rest, 1, size - done, file_);
      if (done < size && (std::feof(file_) != 0 || errno != EINTR)) throw Closed{};
      std::clearerr(file_);
    }
  }

  std::FILE* file_;
  bool writes_;
};

void send_outcome(Channel& channel, const Simulation& simulation) {
  const auto announce = [&](Message message) { channel.pass(message); };
  const auto fail = [&](Message message, std::string text) {
    announce(message);
    channel.pass_all(text);
  };
  try {
    std::vector<LaunchResult> results = simulation([&](double done) {
      announce(Message::kProgress);
      channel.pass(done);
      channel.flush();
    });
    announce(Message::kResults);
    channel.pass_results(results);
  } catch (const Infeasible& error) {
    fail(Message::kInfeasible, error.what());
  } catch (const InputError& error) {
    fail(Message::kInputError, error.what());
  } catch (const std::bad_alloc&) {
    fail(Message::kFault, "the simulation ran out of memory");
  } catch (const std::exception& error) {
    fail(Message::kFault, error.what());
  }
  channel.flush();
}

/// Never returns into the caller's code, and runs none of its exit handlers.
[[noreturn]] void be_child(int descriptor, pid_t parent, const Simulation& simulation) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  dup2(STDERR_FILENO, STDOUT_FILENO);  // SystemC reports on standard output
  try {
    Channel channel(descriptor, true);
    send_outcome(channel, simulation);
  } catch (...) {
    _exit(1);
  }
  _exit(0);
}

std::vector<LaunchResult> receive_outcome(Channel& channel, const Progress& progress) {
  Message message{};
  for (channel.pass(message); message == Message::kProgress; channel.pass(message)) {
    double done = 0;
    channel.pass(done);
    if (progress) progress(done);
  }
  if (message == Message::kResults) {
    std::vector<LaunchResult> results;
    channel.pass_results(results);
    return results;
  }
  std::string text;
  channel.pass_all(text);
  if (message == Message::kInfeasible) throw Infeasible(text);
  if (message == Message::kInputError) throw InputError(text);
  throw SimulationFault(text);
}

int reap(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

}  // namespace

std::vector<LaunchResult> run_in_child(const Simulation& simulation, const Progress& progress) {
  const auto cannot_start = [] {
    return SimulationFault(fmt::format("cannot start the simulation: {}", std::strerror(errno)));
  };
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw cannot_start();
  std::fflush(nullptr);
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0) {
    close(ends[0]);
    be_child(ends[1], parent, simulation);
  }
  close(ends[1]);
  Channel channel(ends[0], false);
  if (child < 0) throw cannot_start();
  try {
    std::vector<LaunchResult> results = receive_outcome(channel, progress);
    reap(child);
    return results;
  } catch (const Channel::Closed&) {
    const int status = reap(child);
    throw SimulationFault(
        fmt::format("the simulation's process ended early: {}",
                    WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it gave no result"));
  } catch (...) {
    kill(child, SIGKILL);
    reap(child);
    throw;
  }
}

}  // namespace swsim
