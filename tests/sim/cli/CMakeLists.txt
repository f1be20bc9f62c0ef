swsim_command_test(commands_test.py)
swsim_command_test(bad_input_test.py)
swsim_command_test(statistics_test.py)
swsim_command_test(listing_test.py)
