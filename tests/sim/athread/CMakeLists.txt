swsim_test(assembler swsim_assembler)
swsim_command_test(programs_test.py)
swsim_command_test(diagnostics_test.py)
swsim_command_test(tools_test.py)
