swsim_test(skeleton swsim_skeleton swsim_run)

add_executable(example_skeletons ${PROJECT_SOURCE_DIR}/docs/examples/skeletons.cpp)
target_link_libraries(example_skeletons PRIVATE swsim_skeleton swsim_run)
swsim_warnings(example_skeletons)
add_test(NAME example_skeletons COMMAND example_skeletons)
