# One cmocka program for each c/test_*.c. Those named test_slow* and test_threads* get the labels
# `slow` and `threads`.

find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
find_library(CMOCKA_LIBRARY cmocka REQUIRED)
find_package(Threads REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c reference/*.c)
add_library(seqwave_test_support STATIC ${support_sources})
target_include_directories(seqwave_test_support PUBLIC .)
target_include_directories(seqwave_test_support SYSTEM PUBLIC ${CMOCKA_INCLUDE_DIR})
target_compile_definitions(seqwave_test_support PUBLIC _GNU_SOURCE)
target_compile_options(seqwave_test_support PUBLIC "$<$<COMPILE_LANGUAGE:C>:-ffp-contract=off>")
target_link_libraries(seqwave_test_support PUBLIC seqwave::static ${CMOCKA_LIBRARY} Threads::Threads m)

file(GLOB programs CONFIGURE_DEPENDS c/test_*.c)
foreach(source ${programs})
  cmake_path(GET source STEM program)
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE seqwave_test_support)
  add_test(NAME ${program} COMMAND ${program})
  set_tests_properties(${program} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
  if(program MATCHES "^test_(slow|threads)")
    set_tests_properties(${program} PROPERTIES LABELS ${CMAKE_MATCH_1})
  endif()
endforeach()

# Sends a program's calls of the allocator to support/heap.c.
add_library(seqwave_watched_heap INTERFACE)
target_link_options(seqwave_watched_heap INTERFACE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc,--wrap=posix_memalign,--wrap=free)
target_link_libraries(test_memory PRIVATE seqwave_watched_heap)
target_link_libraries(test_growth PRIVATE seqwave_internal)
target_link_libraries(test_cpu_quota PRIVATE seqwave_internal)

# The same tests, where libgomp's pool cannot be released before a fork.
add_executable(test_threads_old_libgomp c/test_threads.c c/old_libgomp.c)
target_link_libraries(test_threads_old_libgomp PRIVATE seqwave_test_support)
set_target_properties(test_threads_old_libgomp PROPERTIES ENABLE_EXPORTS ON)
if(NOT CMAKE_CROSSCOMPILING) # qemu aborts if a child of a threaded process starts a thread
  add_test(NAME test_threads_old_libgomp COMMAND test_threads_old_libgomp)
  set_tests_properties(test_threads_old_libgomp PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
endif()

add_subdirectory(checkasm)
add_subdirectory(cuda)
if(SEQWAVE_FUZZ)
  add_subdirectory(fuzz)
endif()
