#include "sim/graph/import/tensor_file.h"
#include "tests/sim/graph/import/helpers.h"

namespace swsim::test {
namespace {

using namespace std::string_literals;

std::string npy_bytes(const std::string& code, const std::string& order, const std::string& shape,
                      const std::string& body) {
  const std::string header =
      "{'descr': '" + code + "', 'fortran_order': " + order + ", 'shape': " + shape + "}\n";
  return "\x93NUMPY\x01\x00"s + static_cast<char>(header.size()) + '\0' + header + body;
}

TEST_CASE("a tensor survives a .npy file") {
  const DataType type = GENERATE(DataType::kF32, DataType::kF64, DataType::kInt, DataType::kBool);
  for (const Tensor& tensor : {Tensor{type, {}, {1}}, Tensor{type, {2}, {0, 1}}, Tensor{type, {3, 0}, {}}}) {
    const std::string bytes = to_npy(tensor);
    CHECK((bytes.find('\n') + 1) % 64 == 0);
    const Tensor back = parse_npy(bytes, "t.npy");
    CHECK(back.type == type);
    CHECK(back.shape == tensor.shape);
    CHECK(back.data == tensor.data);
  }
}

TEST_CASE(".npy files may be big-endian, column-major or of half precision") {
  CHECK(parse_npy(npy_bytes(">i2", "False", "(2,)", "\xFF\xFE\x01\x00"s), "t").data ==
        std::vector<double>{-2, 256});
  CHECK(parse_npy(npy_bytes("<f2", "False", "(2,)", "\x00\xBE\x01\x00"s), "t").data ==
        std::vector<double>{-1.5, 0x1p-24});
  CHECK(parse_npy(npy_bytes("|u1", "True", "(2, 3)", "\1\4\2\5\3\6"), "t").data ==
        std::vector<double>{1, 2, 3, 4, 5, 6});
}

TEST_CASE("a bad .npy file is refused with the cause") {
  const auto cause = [](const std::string& bytes) { return refusal([&] { parse_npy(bytes, "t.npy"); }); };
  CHECK_THAT(cause(npy_bytes("<f4", "False", "(2,)", "1234")), contains("4 bytes of data"));
  CHECK_THAT(cause(npy_bytes("|O", "False", "(1,)", "")), contains("'|O'"));
  CHECK_THAT(cause(npy_bytes("<f4", "False", "(4294967296, 4294967296)", "")), contains("limit"));
  CHECK_THAT(cause(npy_bytes("<f4", "False", "(1,)", "1234").substr(0, 20)), contains("cut short"));
  CHECK_THAT(cause("1,2,3"), contains("not a .npy"));
}

}  // namespace
}  // namespace swsim::test
