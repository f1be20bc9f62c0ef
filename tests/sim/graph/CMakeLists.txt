swsim_test(graph swsim_graph)
