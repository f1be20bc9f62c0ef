swsim_command_test(install_test.py)
swsim_command_test(released_test.py)

# The test builds the example outside the tree. This target is for the linter.
add_executable(own_model EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/docs/examples/own_model/own_model.cpp)
target_link_libraries(own_model PRIVATE swsim_chip)
