#include <fstream>

#include "models/base/csv.h"
#include "models/base/error.h"
#include "models/base/text.h"
#include "models/base/yaml.h"
#include "tests/support/catch.h"
#include "tests/support/paths.h"

namespace swsim {
namespace {

using test::contains;
using Cells = std::vector<std::string>;

TEST_CASE("text is the same however it was saved") {
  using namespace std::string_literals;
  CHECK(clean_text("\xEF\xBB\xBFx\r\ny\rz\xC2\xA0", "f") == "x\ny\nz ");
  CHECK(clean_text("\xFF\xFEx\0\r\0\n\0\xE9\0"s, "f") == "x\n\xC3\xA9");
  CHECK(clean_text("\xFE\xFF\0x\xD8\x3D\xDE\x00"s, "f") == "x\xF0\x9F\x98\x80");
  CHECK_THROWS_WITH(clean_text("\xFE\xFF\xD8\x3D\0x"s, "f"), contains("f: this UTF-16 text holds half"));
  CHECK_THROWS_WITH(clean_text("a\0b"s, "f"), contains("f: this is binary"));
}

TEST_CASE("a file that cannot be read says why") {
  const std::string path = test::build_path("ten_bytes.txt");
  std::ofstream(path) << "0123456789";
  CHECK(read_file(path, 10) == "0123456789");
  CHECK_THROWS_WITH(read_file(path, 9), contains("limit of 9 bytes"));
  CHECK_THROWS_WITH(read_file(path + ".missing", 10), contains("No such file"));
  CHECK_THROWS_WITH(read_file(test::build_path(""), 10), contains("folder"));
}

TEST_CASE("numbers are read whole or not at all") {
  CHECK(parse_integer(" +12 ") == 12);
  CHECK(parse_real("-1.5e3") == -1500.0);
  for (const char* text : {"", "12x", "1.5", "+-1", "99999999999999999999"}) CHECK(!parse_integer(text));
  for (const char* text : {"nan", "inf", "1e999", "1 2"}) CHECK(!parse_real(text));
}

TEST_CASE("YAML keeps lines, aliases and merges") {
  const YamlNode root = parse_yaml("A: &x {p: 1, q: 2}\nb:\n  <<: *x\n  q: 3\nc: [1e3, '2']\n---\n", "f");
  CHECK(root.at("a").at("q").integer() == 2);
  CHECK(root.at("b").at("p").integer() == 1);
  CHECK(root.at("b").at("q").integer() == 3);
  CHECK(root.at("b").at("q").place() == "f:4");
  CHECK(root.at("c").list()[0].integer() == 1000);
  CHECK(root.at("c").list()[1].quoted);
  CHECK_THROWS_WITH(root.at("c").integer(), contains("f:5: expected a whole number for 'c'"));
  CHECK_THROWS_WITH(root.allow_keys({"a", "b", "cc"}), contains("f:5: unknown key 'c'"));
}

TEST_CASE("YAML past a limit or in doubt is refused") {
  CHECK_THROWS_WITH(parse_yaml("a: 1\na: 2", "f"), contains("f:2: key 'a' is already given on line 1"));
  CHECK_THROWS_WITH(parse_yaml("a: 1\nA: 2", "f").find("a"), contains("already given"));
  CHECK_THROWS_WITH(parse_yaml("a: 1\n---\nb: 2", "f"), contains("first YAML document"));
  CHECK_THROWS_AS(parse_yaml("{a: 1}, b", "f"), InputError);
  CHECK_THROWS_WITH(parse_yaml("a: [1\nb: 2", "f"), contains("not valid YAML"));
  CHECK_THROWS_WITH(parse_yaml("&a [*a]", "f"), contains("contains it"));
  CHECK_THROWS_WITH(parse_yaml(std::string(100, '[') + std::string(100, ']'), "f"), contains("nest deeper"));
  CHECK_THROWS_WITH(parse_yaml(std::string(3'000'000, '['), "f"), contains("nest deeper"));
  std::string bomb = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i) {
    const std::string name = "a" + std::to_string(i);
    const std::string alias = "*a" + std::to_string(i - 1);
    bomb.append(name).append(": &").append(name).append(" [").append(alias).append(", ").append(alias) +=
        "]\n";
  }
  CHECK_THROWS_WITH(parse_yaml(bomb, "f"), contains("aliases expand"));
}

TEST_CASE("a table gives the same rows with any separator") {
  for (const char* text : {"Title\n\na,b c,2.5,\n,,\n1, 2,\t3 # x\n", "sep=;\nTitle\na;b c;2,5\n\n1;2;3 # x",
                           "Title, long\n#\na\tb c\t2.5\n\n1\t2\t3 # x\t#y,z\n"}) {
    const std::vector<CsvRow> rows = parse_csv(text, "f");
    REQUIRE(rows.size() == 3);
    CHECK(rows[1].cells == Cells{"a", "b c", "2.5"});
    CHECK(rows[2].cells == Cells{"1", "2", "3 # x"});
    CHECK(rows[2].line == 5);
  }
  CHECK(parse_csv("a  b\n 1 2 \n", "f")[1].cells == Cells{"1", "2"});
  CHECK(parse_csv("\"a,\"\"b\",c", "f")[0].cells == Cells{"a,\"b", "c"});
  CHECK_THROWS_WITH(parse_csv("a,b\n\"c,d", "f"), contains("f:2: a quote is never closed"));
}

}  // namespace
}  // namespace swsim
