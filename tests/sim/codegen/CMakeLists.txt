swsim_test(codegen swsim_codegen)
