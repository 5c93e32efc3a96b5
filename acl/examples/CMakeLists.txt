add_executable(acl_tone tone.c)
target_link_libraries(acl_tone PRIVATE seqwave::acl m)
add_test(NAME acl_tone COMMAND acl_tone)

# Nothing else needs a C++ compiler, and in a cross build the one at hand is the wrong one.
include(CheckLanguage)
if(NOT CMAKE_CROSSCOMPILING)
  check_language(CXX)
endif()
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  add_executable(acl_batch batch.cpp)
  target_link_libraries(acl_batch PRIVATE seqwave::acl m)
  target_compile_options(acl_batch PRIVATE -Wall -Wextra -Wpedantic -Wshadow
                         $<$<BOOL:${SEQWAVE_WERROR}>:-Werror>)
  # The C compiler links, since it knows of any sanitizer that the library was built with.
  set_target_properties(acl_batch PROPERTIES CXX_STANDARD 11 LINKER_LANGUAGE C)
  add_test(NAME acl_batch COMMAND acl_batch)
else()
  message(STATUS "No C++ compiler: the C++ example of aclStft is left out")
endif()
