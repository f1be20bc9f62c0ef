swsim_test(trace swsim_trace)
