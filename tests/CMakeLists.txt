# One cmocka program for each c/test_*.c. Those named test_slow* and test_threads* get the labels
# `slow` and `threads`.

# For a system without cmocka, CMOCKA_SOURCE_DIR names its sources.
if(CMOCKA_SOURCE_DIR)
  add_library(cmocka STATIC ${CMOCKA_SOURCE_DIR}/src/cmocka.c)
  target_include_directories(cmocka PRIVATE ${CMOCKA_SOURCE_DIR}/include)
  target_compile_definitions(cmocka PRIVATE _GNU_SOURCE HAVE_SIGNAL_H HAVE_INTTYPES_H HAVE_STRINGS_H
                                            HAVE_STRUCT_TIMESPEC)
  target_compile_options(cmocka PRIVATE -w)
  set(CMOCKA_INCLUDE_DIR ${CMOCKA_SOURCE_DIR}/include)
  set(CMOCKA_LIBRARY cmocka)
else()
  find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
  find_library(CMOCKA_LIBRARY cmocka REQUIRED)
endif()
find_package(Threads REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c reference/*.c)
file(GLOB programs CONFIGURE_DEPENDS c/test_*.c)
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux") # these need its cgroups, its limits or its linker
  list(FILTER support_sources EXCLUDE REGEX "/heap\\.c$")
  list(FILTER programs EXCLUDE REGEX "/test_(cpu_quota|memory|stack|slow_endurance|slow_large_tensors)\\.c$")
endif()
add_library(seqwave_test_support STATIC ${support_sources})
target_include_directories(seqwave_test_support PUBLIC .)
target_include_directories(seqwave_test_support SYSTEM PUBLIC ${CMOCKA_INCLUDE_DIR})
target_compile_definitions(seqwave_test_support PUBLIC _GNU_SOURCE)
target_compile_options(seqwave_test_support PUBLIC "$<$<COMPILE_LANGUAGE:C>:-ffp-contract=off>")
target_link_libraries(seqwave_test_support PUBLIC seqwave::static ${CMOCKA_LIBRARY} Threads::Threads m)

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

target_link_libraries(test_growth PRIVATE seqwave_internal)
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

# Sends a program's calls of the allocator to support/heap.c.
add_library(seqwave_watched_heap INTERFACE)
target_link_options(seqwave_watched_heap INTERFACE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc,--wrap=posix_memalign,--wrap=free)
target_link_libraries(test_memory PRIVATE seqwave_watched_heap)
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
