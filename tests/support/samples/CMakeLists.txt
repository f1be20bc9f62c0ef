# Graphs for the tests of lowering and of the whole path: random ones, and other people's with their outputs.
find_package(Protobuf REQUIRED)

add_library(swsim_test_samples STATIC image_steps.cpp known_answers.cpp random_graph.cpp rule_graphs.cpp)
target_link_libraries(swsim_test_samples
  PUBLIC swsim_test_support swsim_import PRIVATE ${SWSIM_ONNX_PROTO} ${Protobuf_LIBRARIES})
target_compile_definitions(swsim_test_samples PRIVATE ONNX_NAMESPACE=onnx ONNX_ML=1)
swsim_warnings(swsim_test_samples)
