cmake_minimum_required(VERSION 3.25)
project(slow_bus LANGUAGES CXX)

find_package(swsim REQUIRED)

add_executable(slow_bus slow_bus.cpp)
target_link_libraries(slow_bus PRIVATE swsim::run swsim::mesh)
