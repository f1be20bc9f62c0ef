swsim_command_test(tutorial_test.py)
swsim_command_test(extending_test.py)
