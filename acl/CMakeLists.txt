# seqwave::acl (shared) and seqwave::acl_static, from one set of objects.

# A folder of their own, so that they never hide the headers of a real AscendCL.
set(header_dir ${CMAKE_INSTALL_INCLUDEDIR}/seqwave-acl)

file(GLOB sources CONFIGURE_DEPENDS src/*.c)
add_library(seqwave_acl_objects OBJECT ${sources})
target_include_directories(seqwave_acl_objects PRIVATE include ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(seqwave_acl_objects PRIVATE _POSIX_C_SOURCE=200809L)

add_library(seqwave_acl SHARED $<TARGET_OBJECTS:seqwave_acl_objects>)
add_library(seqwave_acl_static STATIC $<TARGET_OBJECTS:seqwave_acl_objects>)
set_target_properties(seqwave_acl PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION 0 EXPORT_NAME acl
  INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
set_target_properties(seqwave_acl_static PROPERTIES OUTPUT_NAME seqwave_acl EXPORT_NAME acl_static)
target_link_libraries(seqwave_acl PRIVATE seqwave::seqwave pthread)
target_link_libraries(seqwave_acl_static PRIVATE seqwave::static pthread)
foreach(library seqwave_acl seqwave_acl_static)
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${header_dir}>)
endforeach()
add_library(seqwave::acl ALIAS seqwave_acl)
add_library(seqwave::acl_static ALIAS seqwave_acl_static)

# The static library gets CUDA's runtime from seqwave::static.
if(SEQWAVE_HAS_CUDA)
  target_compile_definitions(seqwave_acl_objects PRIVATE SQW_ACL_WITH_CUDA)
  target_link_libraries(seqwave_acl_objects PRIVATE CUDA::cudart_static)
  target_link_libraries(seqwave_acl PRIVATE CUDA::cudart_static)
  target_link_options(seqwave_acl PRIVATE LINKER:--exclude-libs,ALL)
endif()

if(SEQWAVE_INSTALL)
  install(TARGETS seqwave_acl seqwave_acl_static EXPORT seqwave-targets)
  install(DIRECTORY include/ DESTINATION ${header_dir})
  file(RELATIVE_PATH lib_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}
       ${CMAKE_INSTALL_FULL_INCLUDEDIR}/seqwave-acl)
  configure_file(seqwave-acl.pc.in seqwave-acl.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/seqwave-acl.pc
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()

if(SEQWAVE_EXAMPLES OR SEQWAVE_TESTS)
  add_subdirectory(examples)
endif()
if(SEQWAVE_TESTS)
  add_subdirectory(tests)
endif()
