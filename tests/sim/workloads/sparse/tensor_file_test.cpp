#include <random>

#include "models/base/error.h"
#include "sim/workloads/sparse/sparse_tensor.h"
#include "tests/support/catch.h"

namespace swsim::sparse {
namespace {

using test::contains;

TEST_CASE("every dialect and spelling gives the same tensor") {
  const std::string text = GENERATE(
      "1 1 1 1.5\n2 3 4 -2\n", "# note\n\n1\t1\t1\t1.5 # note\n  2 3 4 -2e0", "0 1 0 1.5\n1 3 3 -2\n",
      "3\n2 3 4\n1 1 1 1.5\n2 3 4 -2\n", "sptensor\n3 \n2 3 4 \n2 \n1 1 1 1.5\n2 3 4 -2\n",
      "SPTENSOR\n3\n2 3 4\n2\n0 0 0 1.5e+000\n1 2 3 -2\n",
      "sptensor indices-start-at-zero\n3\n2 3 4\n2\n0 0 0 1.5\n1 2 3 -2\n",
      "My tensor\ni,j,k,value\n1,1,1,1.5,\n,,,\n2, 3, 4, -2\n", "\"1\";\"1\";\"1\";\"+1.5\"\n2;3;4;-2\n",
      "1.0e+00 1.0e+00 1.0e+00 1.5\n2.0 3.0 4.0 -2\n");
  CAPTURE(text);
  const SparseTensor tensor = parse_tensor(text, "t").tensor;
  CHECK(tensor.shape == Shape{2, 3, 4});
  CHECK(tensor.indices == std::vector<std::int32_t>{0, 0, 0, 1, 2, 3});
  CHECK(tensor.values == std::vector{1.5, -2.0});
}

TEST_CASE("an assumed first index is announced, and the user can set it") {
  CHECK_THAT(parse_tensor("1 0 1\n2 2 1\n", "t").notices.at(0), contains("first_index: [1, 0]"));
  CHECK_THAT(parse_tensor("2\n4 4\n1 2 1\n", "t").notices.at(0), contains("first_index: [1, 1]"));
  CHECK_THAT(parse_tensor("2\n4 4\n0 2 1\n", "t").notices.at(0), contains("first_index: [0, 0]"));
  CHECK(parse_tensor("2\n4 4\n4 2 1\n", "t").notices.empty());
  const TensorFile chosen = parse_tensor("1 1 1\n2 2 1\n", "t", {0, 1});
  CHECK(chosen.tensor.shape == Shape{3, 2});
  CHECK(chosen.notices.empty());
  CHECK_THROWS_WITH(parse_tensor("1 1 1\n0 2 1\n", "t", {1}), contains("t:2: index 0 in mode 0"));
}

TEST_CASE("a spare separator is harmless where the values or the titles show it") {
  CHECK(parse_tensor("1,1,2,\n2,3,0.5,\n", "t").tensor.shape == Shape{2, 3});
  CHECK(parse_tensor("i,j,count,\n1,1,2,\n2,3,4,\n", "t").tensor.shape == Shape{2, 3});
}

TEST_CASE("a faulty tensor is refused with its line") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {"", "ends before"},
      {"1 1 1\n1 1\n", "t:2: expected 3 fields"},
      {"1 1 1\n1 -1 1\n", "t:2: an index must be from 0"},
      {"1 1.5 1\n", "t:1: an index must be a whole number"},
      {"x 1 1 1\n1 1 1 1\n", "t:1: an index must be a whole number"},
      {"1 99999999999999999999 1\n", "t:1: an index must be from 0"},
      {"1,1,about 1\n1,2,3\n", "t:1: "},
      {"1 1 nan\n", "t:1: the value must be a finite"},
      {"1 1 2,5\n", "decimal point"},
      {"1,1,1,\n2,3,4,\n", "t:1: column 4 is empty"},
      {"1\t1\t1\t\n2\t3\t4\t\n", "t:1: column 4 is empty"},
      {"1;1;1;\"\"\n", "t:1: column 4 is empty"},
      {"i,j,k,count\n1,1,1\n", "t:2: column 4 is empty"},
      {"1,,1,2\n", "t:1: an index must be a whole number"},
      {"1\t\t1\t2\n2\t\t3\t4\n", "t:1: an index must be a whole number, but column 2 is empty"},
      {"2\n2 2\n1 3 1\n", "t:3: an index must be from 0 to 2"},
      {"2\n2 2\n0 1 1\n2 1 1\n", "t:4: index 2 is outside mode 0"},
      {"sptensor\n2\n2 2\n3\n1 1 1\n", "t:4: the header promises 3"},
      {"99\n", "the order must be from 2 to 32"},
      {"ktensor\n3\n", "only 'sptensor'"},
  }));
  CHECK_THROWS_WITH(parse_tensor(text, "t"), contains(cause));
}

TEST_CASE("a damaged file gives a tensor within its shape or an input error") {
  std::mt19937 random(1);
  const std::string letters = "0129 \n,;\"#-.ex";
  for (int trial = 0; trial < 5000; ++trial) {
    std::string text = std::string("sptensor\n3\n2 3 4\n2\n1 1 1 1.5\n2 3 4 -2\n").substr(random() % 20);
    for (int edit = 0; edit < 2; ++edit) text[random() % text.size()] = letters[random() % letters.size()];
    try {
      const SparseTensor tensor = parse_tensor(text, "t").tensor;
      for (std::size_t i = 0; i < tensor.indices.size(); ++i) {
        REQUIRE((tensor.indices[i] >= 0 && tensor.indices[i] < tensor.shape[i % tensor.order()]));
      }
    } catch (const InputError& error) {
      REQUIRE(error.what()[0] == 't');
    }
  }
}

TEST_CASE("repeated entries add up in the norm") {
  CHECK(squared_norm(parse_tensor("1 1 1\n2 2 4\n1 1 2\n", "t").tensor) == 25);
}

}  // namespace
}  // namespace swsim::sparse
