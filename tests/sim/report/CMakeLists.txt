swsim_command_test(reports_test.py)
swsim_command_test(timeline_test.py)
swsim_command_test(charts_test.py)
