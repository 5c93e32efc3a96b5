# seqwave._core: the whole library and its binding in one file, for every Python from 3.11 on.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB sources CONFIGURE_DEPENDS src/*.c)
Python_add_library(seqwave_python MODULE ${sources} ../cli/audio/container.c)
target_include_directories(seqwave_python PRIVATE ../cli)
# The limited API is set up by hand, because USE_SABI needs a newer CMake than Debian 12 has.
target_compile_definitions(seqwave_python PRIVATE Py_LIMITED_API=0x030B0000)
set_target_properties(seqwave_python PROPERTIES OUTPUT_NAME _core SUFFIX .abi3.so)
target_link_libraries(seqwave_python PRIVATE seqwave::static)

# Export no sqw_* symbol, so that a libseqwave in the same process cannot take their place.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_link_options(seqwave_python PRIVATE LINKER:--exclude-libs,ALL)
endif()

install(TARGETS seqwave_python LIBRARY DESTINATION seqwave)
