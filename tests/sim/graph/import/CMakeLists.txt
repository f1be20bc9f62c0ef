find_package(Protobuf REQUIRED)
swsim_test(import swsim_import swsim_samples ${SWSIM_ONNX_PROTO} ${Protobuf_LIBRARIES})
target_compile_definitions(test_import PRIVATE ONNX_NAMESPACE=onnx ONNX_ML=1)
