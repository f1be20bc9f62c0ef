# A user's project that includes every header and links every target of release e100a99.
cmake_minimum_required(VERSION 3.25)
project(released_names LANGUAGES CXX)
find_package(swsim REQUIRED)
# A program may find the package more than once.
find_package(swsim REQUIRED)

file(STRINGS headers.txt headers)
set(source "")
foreach(header IN LISTS headers)
  string(APPEND source "#if __has_include(\"${header}\")\n#include \"${header}\"\n#else\n"
    "#error ${header} needs a line in scripts/cmake/moved.cmake\n#endif\n")
endforeach()
file(WRITE ${PROJECT_BINARY_DIR}/all.cpp "${source}int main() {}\n")
add_executable(all_names ${PROJECT_BINARY_DIR}/all.cpp)

file(STRINGS targets.txt targets)
list(TRANSFORM targets PREPEND swsim::)
target_link_libraries(all_names PRIVATE ${targets})
