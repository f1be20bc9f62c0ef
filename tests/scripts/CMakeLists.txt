swsim_command_test(layers_test.py)
