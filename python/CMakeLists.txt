# seqwave._core: the whole library and its binding in one file, for every Python from 3.11 on.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import sysconfig; print(sysconfig.get_config_var('Py_GIL_DISABLED'))"
  OUTPUT_VARIABLE is_free_threaded OUTPUT_STRIP_TRAILING_WHITESPACE)
if(is_free_threaded STREQUAL "1")
  message(FATAL_ERROR "seqwave uses Python's stable ABI, which a free-threaded Python lacks. Use an "
                      "ordinary Python: seqwave's calls release the GIL.")
endif()

file(GLOB sources CONFIGURE_DEPENDS src/*.c)
list(APPEND sources ../cli/audio/container.c)
if(WIN32) # where a module is linked to the stable ABI's own library
  cmake_minimum_required(VERSION 3.26)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.SABIModule)
  Python_add_library(seqwave_python MODULE USE_SABI 3.11 ${sources})
else() # by hand, because Debian 12's CMake has no USE_SABI
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  Python_add_library(seqwave_python MODULE ${sources})
  target_compile_definitions(seqwave_python PRIVATE Py_LIMITED_API=0x030B0000)
  set_target_properties(seqwave_python PROPERTIES SUFFIX .abi3.so)
endif()
set_target_properties(seqwave_python PROPERTIES OUTPUT_NAME _core)
target_include_directories(seqwave_python PRIVATE ../cli)
target_link_libraries(seqwave_python PRIVATE seqwave::static)

# Export no sqw_* symbol, so that a libseqwave in the same process cannot take their place.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_link_options(seqwave_python PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/src/exports.map)
endif()

install(TARGETS seqwave_python LIBRARY DESTINATION seqwave)
