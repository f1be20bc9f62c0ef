cmake_minimum_required(VERSION 3.25)
project(own_model LANGUAGES CXX)

find_package(swsim REQUIRED)

add_executable(own_model own_model.cpp)
target_link_libraries(own_model PRIVATE swsim::chip)
