#include <filesystem>

#include "models/base/error.h"
#include "models/base/text.h"
#include "sim/host/console.h"
#include "sim/host/output.h"
#include "sim/host/processes.h"
#include "tests/support/catch.h"
#include "tests/support/paths.h"

namespace swsim::test {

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

TEST_CASE("a program gets its arguments as they are, and its output and status come back") {
  const ProgramOutput output =
      run_program({"sh", "-c", "echo \"$1|$2\"; echo err >&2; exit 3", "sh", "", "\"a $b\""});
  CHECK(output.text == "|\"a $b\"\nerr\n");
  CHECK(output.status == 3);
  CHECK(run_program({"sh", "-c", "kill -9 $$"}).status == 137);
  CHECK_THROWS_AS(run_program({"no-such-program"}), InputError);
}

TEST_CASE("no time left is shown until the job's pace is known") {
  TimeLeft uneven;
  // Three seconds: compiling, a slow first launch of 500, and then the rest.
  CHECK_FALSE(uneven.observe(2.0, 0.002));
  CHECK_FALSE(uneven.observe(2.6, 0.004));
  CHECK(uneven.observe(2.8, 0.802).value() == Approx(0.198));

  TimeLeft steady;
  for (int second = 1; second <= 20; ++second) CHECK_FALSE(steady.observe(second, second * 1e-4));
  CHECK(steady.observe(21, 21e-4).value() == Approx(9979));
}

TEST_CASE("names are made safe to show") {
  CHECK(valid_utf8("\xe5\x8d\xb7 \xe5\x8d") == "\u5377 \uFFFD\uFFFD");
  CHECK(printable("a\033[2J\r\n") == "a\\x1b[2J\\x0d\n");
}

}  // namespace swsim::test
