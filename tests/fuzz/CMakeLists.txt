# Built only on request, by scripts/fuzz.sh.
find_package(Protobuf REQUIRED)
add_executable(swsim_fuzz EXCLUDE_FROM_ALL formats.cpp main.cpp mutate.cpp)
target_link_libraries(swsim_fuzz PRIVATE swsim_assembler swsim_collective swsim_import swsim_primitive swsim_sparse swsim_sweep
  swsim_validate
  ${SWSIM_ONNX_PROTO} ${Protobuf_LIBRARIES})
target_compile_definitions(swsim_fuzz PRIVATE ONNX_NAMESPACE=onnx ONNX_ML=1)
set_target_properties(swsim_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
swsim_warnings(swsim_fuzz)
