# Only ONNX's messages are used: the checker and the shape inference in libonnx reject new IR versions.
find_package(Protobuf REQUIRED)
find_library(SWSIM_ONNX_PROTO onnx_proto REQUIRED)

swsim_component(import PUBLIC swsim_graph PRIVATE swsim_samples ${SWSIM_ONNX_PROTO} ${Protobuf_LIBRARIES})
target_compile_definitions(swsim_import PRIVATE ONNX_NAMESPACE=onnx ONNX_ML=1)

file(GLOB workloads CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/workloads/*.yaml)
swsim_embed(swsim_import embedded_workloads ${workloads})
