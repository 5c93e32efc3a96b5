# With CUDA, the programs of tests/c run a second time on the GPU, and those here only there. All
# have the label `cuda`, and skip on a machine without one.
if(NOT SEQWAVE_HAS_CUDA)
  return()
endif()

target_compile_definitions(seqwave_test_support PRIVATE TEST_WITH_CUDA)
target_link_libraries(seqwave_test_support PRIVATE CUDA::cudart_static)

# add_cuda_test(NAME PROGRAM [VARIABLE=VALUE])
function(add_cuda_test name program)
  add_test(NAME ${name} COMMAND ${program})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "${ARGN}" LABELS cuda SKIP_RETURN_CODE 77 TIMEOUT 900)
endfunction()

foreach(source IN LISTS programs)
  cmake_path(GET source STEM program)
  if(NOT (SEQWAVE_CUDA_EMULATION AND program MATCHES "^test_slow"))
    add_cuda_test(${program}_on_cuda ${program} SEQWAVE_TEST_DEVICE=cuda)
  endif()
endforeach()

file(GLOB own_programs CONFIGURE_DEPENDS test_*.c)
foreach(source IN LISTS own_programs)
  cmake_path(GET source STEM program)
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE seqwave_test_support CUDA::cudart_static)
  add_cuda_test(${program} ${program})
endforeach()

# These two fail without a GPU, so only the emulator, which always has one, gets them.
if(SEQWAVE_CUDA_EMULATION AND SEQWAVE_ACL)
  foreach(program test_acl_runtime test_acl_stft)
    add_cuda_test(${program}_on_cuda ${program} SEQWAVE_ACL_DEVICE=cuda)
  endforeach()
endif()
