# Read by ctest: makes each case of the Python `file` a test of its own, so that each can be skipped alone.
set(environment "SWSIM=${swsim}" "PYTHONPATH=${CMAKE_CURRENT_LIST_DIR}")
execute_process(COMMAND ${python} -B ${CMAKE_CURRENT_LIST_DIR}/list_cases.py ${file}
  OUTPUT_VARIABLE cases COMMAND_ERROR_IS_FATAL ANY)
foreach(case ${cases})
  add_test(${name}.${case} ${python} -B ${file} ${case})
  set_tests_properties(${name}.${case} PROPERTIES TIMEOUT 900 ENVIRONMENT "${environment}"
    SKIP_REGULAR_EXPRESSION "\nOK \\(skipped=1\\)\n")
endforeach()
