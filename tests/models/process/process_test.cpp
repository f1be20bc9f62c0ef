#include <unistd.h>

#include <csignal>
#include <map>

#include "models/base/error.h"
#include "models/process/archive.h"
#include "models/process/tasks.h"
#include "tests/support/catch.h"

namespace swsim::test {

TEST_CASE("each task's outcome comes back, whatever becomes of the others") {
  std::map<std::size_t, TaskOutcome> outcomes;
  const auto work = [](std::size_t task, const ProgressCallback&) {
    if (task == 0) raise(SIGKILL);
    if (task == 1) throw Infeasible("too big");
    if (task == 2) throw InputError("wrong");
    if (task == 3) _exit(0);
    return std::string(1 << 20, 'x');
  };
  run_tasks(
      {.count = 5, .jobs = 2, .work = work, .finish = [&](std::size_t task, const TaskOutcome& outcome) {
         outcomes[task] = outcome;
       }});
  CHECK_THROWS_WITH(outcomes.at(0).value(), contains("signal 9"));
  CHECK_THROWS_AS(outcomes.at(1).value(), Infeasible);
  CHECK(outcomes.at(2).status == TaskOutcome::Status::kBadInput);
  CHECK_THROWS_WITH(outcomes.at(3).value(), contains("without a result"));
  CHECK(outcomes.at(4).value().size() == 1 << 20);
}

TEST_CASE("an error in the parent stops the tasks that still run") {
  const auto work = [](std::size_t task, const ProgressCallback&) {
    if (task == 1) pause();
    return std::string();
  };
  const auto fail = [](std::size_t, const TaskOutcome&) { throw std::length_error("full"); };
  CHECK_THROWS_AS(run_tasks({.count = 2, .jobs = 2, .work = work, .finish = fail}), std::length_error);
}

namespace {

struct Message {
  char small = 0;
  std::optional<double> given, absent;
  std::map<std::string, std::vector<std::variant<int, std::string>>> nested;
  bool operator==(const Message&) const = default;
};

}  // namespace

TEST_CASE("a struct survives the way between processes") {
  const Message message{'c', 1.5, std::nullopt, {{"a", {1, "two"}}, {"", {}}}};
  const std::string bytes = to_bytes(message);
  CHECK(from_bytes<Message>(bytes) == message);
  CHECK_THROWS_AS(from_bytes<Message>(bytes.substr(0, bytes.size() - 1)), std::runtime_error);
}

TEST_CASE("a function stays behind, and the members around it arrive") {
  struct Request {
    int before = 0;
    std::function<int()> function;
    std::array<std::int64_t, 2> after{};
  };
  const auto arrived = from_bytes<Request>(to_bytes(Request{1, [] { return 0; }, {2, 3}}));
  CHECK(arrived.before == 1);
  CHECK(!arrived.function);
  CHECK(arrived.after[1] == 3);
}

}  // namespace swsim::test
