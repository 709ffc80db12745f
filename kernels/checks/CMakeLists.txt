add_test(NAME kernels.emulated COMMAND kernels_emulated)
set_tests_properties(kernels.emulated PROPERTIES LABELS kernels)
