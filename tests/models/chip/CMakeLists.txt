swsim_test(chip swsim_chip)
