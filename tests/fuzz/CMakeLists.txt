# libFuzzer targets. The `asan` preset instruments the library for them. CTest makes a short seeded
# run. For a long one:
#   build/asan/tests/fuzz/fuzz_api -max_total_time=600 -max_len=400 $(mktemp -d)
#   build/asan/tests/fuzz/fuzz_settings -max_total_time=600 $(mktemp -d) tests/fuzz/seeds
#   build/asan/tests/fuzz/fuzz_chain -max_total_time=600 $(mktemp -d) tests/python/stored

# Named one by one, the seeds are only read; a folder would receive new inputs.
file(GLOB seeds CONFIGURE_DEPENDS seeds/*)
list(JOIN seeds "," seeds)
file(GLOB chains CONFIGURE_DEPENDS ../python/stored/*.chain)
list(JOIN chains "," chains)
set(fuzz_chain_flags -max_len=4000 -seed_inputs=${chains})
set(fuzz_api_flags -max_len=400)
set(fuzz_settings_flags -max_len=1000 -seed_inputs=${seeds})

# Takes the place of the library's executor, whose rounds a fuzzer's short input would never fill.
add_library(cramped_executor OBJECT ${PROJECT_SOURCE_DIR}/src/api/stream/executor.c)
target_link_libraries(cramped_executor PRIVATE seqwave_internal)
target_compile_definitions(cramped_executor PRIVATE ROUND_BYTES=64)

foreach(fuzzer fuzz_api fuzz_chain fuzz_settings)
  add_executable(${fuzzer} ${fuzzer}.c choices.c exercise.c)
  target_link_libraries(${fuzzer} PRIVATE cramped_executor seqwave_test_support)
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
  add_test(NAME ${fuzzer} COMMAND ${fuzzer} -seed=1 -runs=5000 -len_control=0 -timeout=30
                                  -verbosity=0 -print_funcs=0 ${${fuzzer}_flags})
  set_tests_properties(${fuzzer} PROPERTIES LABELS fuzz TIMEOUT 300)
endforeach()
target_include_directories(fuzz_chain PRIVATE ${PROJECT_SOURCE_DIR}/src)
