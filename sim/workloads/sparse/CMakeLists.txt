find_package(Eigen3 3.3 REQUIRED NO_MODULE)
find_package(ZLIB REQUIRED)
swsim_component(sparse PUBLIC swsim_workload swsim_trace swsim_codegen PRIVATE ZLIB::ZLIB)
# Only headers, so users of the installed package do not need Eigen.
target_include_directories(swsim_sparse SYSTEM PRIVATE ${EIGEN3_INCLUDE_DIRS})
