find_program(SWSIM_CLANG clang-14)
find_path(SWSIM_LLVM_HEADERS llvm/IR/Module.h PATHS /usr/lib/llvm-14/include NO_DEFAULT_PATH)
find_library(SWSIM_LLVM_LIBRARY LLVM-14 PATHS /usr/lib/llvm-14/lib)
if(NOT (SWSIM_CLANG AND SWSIM_LLVM_HEADERS AND SWSIM_LLVM_LIBRARY))
  message(STATUS "Slave C is left out; `scripts/packages.sh athread` installs clang and LLVM")
  return()
endif()

swsim_component(slave_cc PUBLIC swsim_config PRIVATE swsim_host ${SWSIM_LLVM_LIBRARY})
target_include_directories(swsim_slave_cc SYSTEM PRIVATE ${SWSIM_LLVM_HEADERS})
target_compile_definitions(swsim_slave_cc PRIVATE SWSIM_CLANG="${SWSIM_CLANG}")
# Most of a compilation's time is clang's and LLVM's, and this builds in half the time.
target_compile_options(swsim_slave_cc PRIVATE -O1)

add_executable(swsim-slave-cc main.cpp)
target_link_libraries(swsim-slave-cc PRIVATE swsim_slave_cc)
set_target_properties(swsim-slave-cc PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/athread)
swsim_warnings(swsim-slave-cc)

set(support ${PROJECT_BINARY_DIR}/athread/lib/support.s)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/athread/lib)
add_custom_command(OUTPUT ${support} VERBATIM WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  COMMAND swsim-slave-cc -O2 -ffreestanding --headers sim/athread/include sim/athread/lib/support.c -o ${support}
  DEPENDS swsim-slave-cc ../lib/support.c)
add_custom_target(swsim_slave_library ALL DEPENDS ${support})
