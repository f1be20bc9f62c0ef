swsim_command_test(chips_test.py)
swsim_command_test(joules_test.py)
swsim_command_test(half_test.py)
