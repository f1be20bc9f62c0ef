swsim_test(traffic swsim_traffic swsim_dma swsim_process)
target_sources(test_traffic PRIVATE ${PROJECT_SOURCE_DIR}/tests/models/dma/bench.cpp)
