# seqwave_test_support, from the top-level tests folder, brings cmocka. With SEQWAVE_ACL_DEVICE=cuda
# in the environment, the first two programs test the GPU.
foreach(topic runtime stft memory missing_device)
  add_executable(test_acl_${topic} test_${topic}.c)
  target_compile_definitions(test_acl_${topic} PRIVATE _POSIX_C_SOURCE=200809L)
  target_link_libraries(test_acl_${topic} PRIVATE seqwave::acl_static seqwave_test_support pthread m)
endforeach()
add_test(NAME test_acl_runtime COMMAND test_acl_runtime)
add_test(NAME test_acl_stft COMMAND test_acl_stft)
set_tests_properties(test_acl_stft PROPERTIES LABELS threads)
target_link_libraries(test_acl_memory PRIVATE seqwave_watched_heap)
add_test(NAME test_acl_memory COMMAND test_acl_memory)
set_tests_properties(test_acl_memory PROPERTIES ENVIRONMENT SEQWAVE_ACL_DEVICE=cpu)

add_test(NAME test_acl_unknown_device
         COMMAND test_acl_missing_device npu "is \"npu\", but must be cpu or cuda")
if(NOT SEQWAVE_HAS_CUDA)
  add_test(NAME test_acl_without_cuda COMMAND test_acl_missing_device cuda "built without CUDA")
endif()
