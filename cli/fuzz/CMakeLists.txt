# libFuzzer targets for what the command parses itself. For a long run:
#   cmake --preset asan && cmake --build build/asan --target fuzz_npy
#   build/asan/cli/fuzz/fuzz_npy -max_total_time=600 $(mktemp -d) cli/fuzz/seeds/npy

foreach(format npy list json container)
  set(fuzzer fuzz_${format})
  add_executable(${fuzzer} ${fuzzer}.c)
  target_link_libraries(${fuzzer} PRIVATE seqwave_media)
  target_compile_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)

  # Named one by one, the seeds are only read; a folder would receive new inputs.
  file(GLOB seeds CONFIGURE_DEPENDS seeds/${format}/*)
  list(JOIN seeds "," seeds)
  add_test(NAME ${fuzzer} COMMAND ${fuzzer} -seed=1 -runs=30000 -seed_inputs=${seeds})
  set_tests_properties(${fuzzer} PROPERTIES LABELS fuzz)
endforeach()
