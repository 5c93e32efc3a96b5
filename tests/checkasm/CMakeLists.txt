# One program that checks and times each CPU kernel alone. It sees the library's private headers.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(checkasm ${sources})
target_include_directories(checkasm PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(checkasm PRIVATE seqwave_test_support)
add_test(NAME checkasm COMMAND checkasm)
