swsim_test(sweep_files swsim_sweep Boost::json)
swsim_command_test(sweep_test.py)
swsim_command_test(resume_test.py)
swsim_command_test(slurm_test.py)
