swsim_test(compiler swsim_compiler swsim_import swsim_chip swsim_test_samples Boost::headers)
