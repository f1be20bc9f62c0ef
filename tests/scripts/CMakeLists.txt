swsim_command_test(layers_test.py)
swsim_command_test(calibration_test.py)
