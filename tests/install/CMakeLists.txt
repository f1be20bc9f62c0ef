swsim_command_test(install_test.py)
swsim_command_test(released_test.py)

# The test builds the examples outside the tree. These targets are for the linter.
add_executable(own_model EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/docs/examples/own_model/own_model.cpp)
target_link_libraries(own_model PRIVATE swsim_chip)
add_executable(slow_bus EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/docs/examples/slow_bus/slow_bus.cpp)
target_link_libraries(slow_bus PRIVATE swsim_run swsim_mesh)
