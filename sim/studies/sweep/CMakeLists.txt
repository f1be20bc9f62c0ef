swsim_component(sweep PUBLIC swsim_run PRIVATE swsim_report)
