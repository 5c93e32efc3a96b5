# One cmocka program for each c/test_*.c. Those named test_slow* and test_threads* get the labels
# `slow` and `threads`.

# A cross build has no cmocka of its own, so it may compile one from source.
set(SEQWAVE_CMOCKA_SOURCE "" CACHE PATH "A cmocka source tree to build, in place of the system's")
if(SEQWAVE_CMOCKA_SOURCE)
  add_library(seqwave_cmocka STATIC ${SEQWAVE_CMOCKA_SOURCE}/src/cmocka.c)
  target_include_directories(seqwave_cmocka SYSTEM PUBLIC ${SEQWAVE_CMOCKA_SOURCE}/include)
  target_compile_definitions(seqwave_cmocka PRIVATE _GNU_SOURCE HAVE_SIGNAL_H HAVE_STRINGS_H
                                                    HAVE_INTTYPES_H HAVE_STRSIGNAL HAVE_SIGLONGJMP)
  target_compile_options(seqwave_cmocka PRIVATE -w)
else()
  find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
  find_library(CMOCKA_LIBRARY cmocka REQUIRED)
  add_library(seqwave_cmocka INTERFACE)
  target_include_directories(seqwave_cmocka SYSTEM INTERFACE ${CMOCKA_INCLUDE_DIR})
  target_link_libraries(seqwave_cmocka INTERFACE ${CMOCKA_LIBRARY})
endif()

find_package(Threads REQUIRED)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c reference/*.c)
add_library(seqwave_test_support STATIC ${support_sources})
target_include_directories(seqwave_test_support PUBLIC .)
target_compile_definitions(seqwave_test_support PUBLIC _DEFAULT_SOURCE)
target_compile_options(seqwave_test_support PUBLIC "$<$<COMPILE_LANGUAGE:C>:-ffp-contract=off>")
target_link_libraries(seqwave_test_support PUBLIC seqwave::static seqwave_cmocka Threads::Threads m)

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

foreach(part fuzz cuda interface)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()
