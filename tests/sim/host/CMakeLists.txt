swsim_test(host swsim_host)
