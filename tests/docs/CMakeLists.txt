swsim_command_test(tutorial_test.py)
