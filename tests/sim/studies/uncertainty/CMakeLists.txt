swsim_test(uncertainty swsim_uncertainty)
swsim_command_test(ranges_test.py)
swsim_command_test(sensitivity_test.py)
