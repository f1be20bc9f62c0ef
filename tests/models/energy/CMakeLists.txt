swsim_test(energy swsim_energy)
target_sources(test_energy PRIVATE ../chip/bench.cpp)
