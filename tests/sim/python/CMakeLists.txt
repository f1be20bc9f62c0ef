swsim_command_test(package_test.py)
