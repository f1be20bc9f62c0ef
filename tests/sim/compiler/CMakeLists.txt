swsim_test(compiler swsim_compiler swsim_import swsim_chip Boost::headers)
