swsim_command_test(slave_cc_test.py)
