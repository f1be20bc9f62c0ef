#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <map>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/host/archive.h"
#include "sim/host/console.h"
#include "sim/host/output.h"
#include "sim/host/processes.h"
#include "tests/support/catch.h"
#include "tests/support/paths.h"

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
  const auto fail = [](std::size_t, const TaskOutcome&) { throw OutputError("full"); };
  CHECK_THROWS_AS(run_tasks({.count = 2, .jobs = 2, .work = work, .finish = fail}), OutputError);
}

TEST_CASE("an output keeps its link and its permissions") {
  namespace fs = std::filesystem;
  const std::string folder = build_path("tests/outputs");
  fs::remove_all(folder);
  make_output_folder(folder);
  write_output(folder + "/file", "old");
  fs::permissions(folder + "/file", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("file", folder + "/link");
  write_output(folder + "/link", "new");
  CHECK(fs::is_symlink(folder + "/link"));
  CHECK(read_file(folder + "/file", 100) == "new");
  CHECK(fs::status(folder + "/file").permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  CHECK(same_file(folder + "/link", folder + "/../outputs/file"));
  CHECK(std::distance(fs::directory_iterator(folder), {}) == 2);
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
  CHECK_THROWS_WITH(from_bytes<Message>(bytes.substr(0, bytes.size() - 1)), contains("cut short"));
}

TEST_CASE("names are made safe to show") {
  CHECK(valid_utf8("\xe5\x8d\xb7 \xe5\x8d") == "\u5377 \uFFFD\uFFFD");
  CHECK(printable("a\033[2J\r\n") == "a\\x1b[2J\\x0d\n");
}

}  // namespace swsim::test
