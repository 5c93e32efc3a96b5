# Installs the headers, the libraries, a CMake package and a pkg-config file, none of which holds
# the prefix. acl/ and cli/ install their own parts.
include(CMakePackageConfigHelpers)

# Adds a library by name, and its folder if the linker would not look there.
function(append_library flags name file)
  cmake_path(GET file PARENT_PATH folder)
  if(folder AND NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    list(APPEND ${flags} -L${folder})
  endif()
  set(${flags} ${${flags}} -l${name} PARENT_SCOPE)
endfunction()

# What libseqwave.a needs, as linker flags. Unlike imported targets, these name the very runtimes
# that it was compiled for, and ask nothing of those who link the shared library.
get_property(dependencies TARGET seqwave_static PROPERTY LINK_LIBRARIES)
set(static_flags)
foreach(dependency IN LISTS dependencies)
  if(dependency STREQUAL "OpenMP::OpenMP_C")
    foreach(name IN LISTS OpenMP_C_LIB_NAMES)
      append_library(static_flags ${name} "${OpenMP_${name}_LIBRARY}")
    endforeach()
  elseif(dependency STREQUAL "CUDA::cudart_static")
    append_library(static_flags cudart_static "${CUDA_cudart_static_LIBRARY}")
    list(APPEND static_flags -ldl -lrt -lpthread)
  elseif(dependency STREQUAL "Threads::Threads")
    list(APPEND static_flags -lpthread)
  elseif(dependency MATCHES "^[A-Za-z0-9_+]+$")
    list(APPEND static_flags -l${dependency})
  else()
    message(FATAL_ERROR "cmake/install.cmake has no linker flags for ${dependency}")
  endif()
endforeach()

get_property(build_libraries TARGET seqwave_static PROPERTY INTERFACE_LINK_LIBRARIES)
set_property(TARGET seqwave_static PROPERTY INTERFACE_LINK_LIBRARIES
  "$<BUILD_INTERFACE:${build_libraries}>" "$<INSTALL_INTERFACE:${static_flags}>")

install(TARGETS seqwave seqwave_static EXPORT seqwave-targets)
install(DIRECTORY include/seqwave TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/seqwave)
install(EXPORT seqwave-targets NAMESPACE seqwave:: DESTINATION ${package_dir})
write_basic_package_version_file(seqwave-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/seqwave-config.cmake ${PROJECT_BINARY_DIR}/seqwave-config-version.cmake
        DESTINATION ${package_dir})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN static_flags " " static_flags)
configure_file(cmake/seqwave.pc.in seqwave.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/seqwave.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The seqwave project")
  set(CPACK_PACKAGE_DESCRIPTION "\
The front end of speech and sequence models, on ragged batches: the
libraries, their headers and the seqwave command.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
  include(CPack)
endif()
