# libFuzzer targets. The `asan` preset instruments the library for them. CTest makes a short seeded
# run; for a long one, start a target by hand with -max_total_time=600.
foreach(fuzzer fuzz_api fuzz_settings)
  add_executable(${fuzzer} ${fuzzer}.c choices.c exercise.c)
  target_link_libraries(${fuzzer} PRIVATE seqwave_test_support)
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
  add_test(NAME ${fuzzer} COMMAND ${fuzzer} -seed=1 -runs=5000 -len_control=0 -max_len=400
                                  -timeout=30 -verbosity=0 -print_funcs=0)
  set_tests_properties(${fuzzer} PROPERTIES LABELS fuzz TIMEOUT 300)
endforeach()
