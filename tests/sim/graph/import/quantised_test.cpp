// What ONNX files that were quantised or optimised by ONNX Runtime say only through types and domains.
#include <google/protobuf/text_format.h>
#include <onnx/onnx_pb.h>

#include "tests/sim/graph/import/helpers.h"

namespace swsim::test {
namespace {

/// The nodes get x, which is -300 and 300, the scale s, and a zero point of each sign.
Workload load_quantising(const std::string& nodes) {
  onnx::ModelProto model;
  REQUIRE(google::protobuf::TextFormat::ParseFromString(
      "opset_import {version: 21} graph {" + nodes +
          "initializer {name: 'x' dims: 2 data_type: 1 float_data: [-300, 300]} "
          "initializer {name: 's' data_type: 1 float_data: 1} "
          "initializer {name: 'unsigned' data_type: 2 int32_data: 0} "
          "initializer {name: 'signed' data_type: 3 int32_data: 0} output {name: 'y'}}",
      &model));
  const ImportFolder folder;
  return load_workload(folder.write("m.onnx", model.SerializeAsString()));
}

TEST_CASE("a zero point's type says where quantising saturates") {
  const std::vector<double> signed_range{-128, 127};
  const auto quantised = [](const std::string& zero, const std::string& before = "") {
    return first_output(load_quantising(before + "node {op_type: 'QuantizeLinear' input: ['x', 's', '" +
                                        zero + "'] output: 'y'}"));
  };
  CHECK(quantised("") == std::vector<double>{0, 255});
  CHECK(quantised("signed") == signed_range);
  CHECK(quantised("z", "node {op_type: 'Identity' input: 'signed' output: 'z'}") == signed_range);
  CHECK(quantised("z", "node {op_type: 'Cast' input: 'unsigned' output: 'z' attribute {name: 'to' i: 3}}") ==
        signed_range);

  const Workload doubled = load_quantising(
      "node {op_type: 'QuantizeLinear' input: ['x', 's', 'signed'] output: 'q'} "
      "node {op_type: 'QLinearAdd' domain: 'com.microsoft' input: ['q', 's', '', 'q', 's', '', 's'] output: "
      "'y'}");
  CHECK(first_output(doubled) == signed_range);
  CHECK_THAT(doubled.notices.back(), contains("no 8-bit arithmetic"));
}

TEST_CASE("4-bit integers lie two to a byte, the low half first") {
  const std::string stored = GENERATE("raw_data: '\\x7f\\x08'", "int32_data: [127, 8]");
  CHECK(first_output(load_quantising("node {op_type: 'DequantizeLinear' input: ['w', 's'] output: 'y'} "
                                     "initializer {name: 'w' dims: 3 data_type: 22 " +
                                     stored + "} ")) == std::vector<double>{-1, 7, -8});
}

TEST_CASE("operators for one CPU's layout are refused with the remedy") {
  CHECK_THAT(refusal([] {
               load_quantising(
                   "node {op_type: 'ReorderInput' domain: 'com.microsoft.nchwc' input: 'x' output: 'y'}");
             }),
             contains("nchwc") && contains("ORT_ENABLE_EXTENDED"));
}

}  // namespace
}  // namespace swsim::test
