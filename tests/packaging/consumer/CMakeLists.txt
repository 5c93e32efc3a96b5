# Somebody else's project. It takes seqwave from SEQWAVE_GIT_URL, or else from the system.
cmake_minimum_required(VERSION 3.22)
project(consumer C)

if(SEQWAVE_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(seqwave GIT_REPOSITORY ${SEQWAVE_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(seqwave)
else()
  find_package(seqwave 0.1 REQUIRED)
  add_executable(acl acl.c)
  target_link_libraries(acl PRIVATE seqwave::acl)
endif()

add_executable(shared main.c)
target_link_libraries(shared PRIVATE seqwave::seqwave)
add_executable(static main.c)
target_link_libraries(static PRIVATE seqwave::static)
