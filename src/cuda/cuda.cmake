# The CUDA back end. Appends to `objects` and `dependencies`, and sets SEQWAVE_HAS_CUDA.
#
# The compiler is run by hand and not through enable_language, which would make every program that
# links libseqwave.a, here or once installed, a CUDA program. The objects need no C++ runtime.

option(SEQWAVE_CUDA_EMULATION "For tests: run the CUDA back end on an emulated GPU" OFF)
set(SEQWAVE_HAS_CUDA OFF CACHE INTERNAL "")
set(host_flags -fPIC -fvisibility=hidden -fno-exceptions -fno-rtti -fno-threadsafe-statics
               -ffp-contract=off -Wall -Wextra)

# Sets `compile_cuda` to nvcc's command line. Architectures are spelt as CMake spells them.
function(use_nvcc)
  set(architectures 80-real 90)
  if(CMAKE_CUDA_ARCHITECTURES)
    set(architectures ${CMAKE_CUDA_ARCHITECTURES})
  endif()
  list(JOIN host_flags , host_flags)
  set(command ${CUDAToolkit_NVCC_EXECUTABLE} -O3 -fmad=false -Xcompiler=${host_flags}
              -Xfatbin=-compress-all)
  foreach(architecture IN LISTS architectures)
    if(architecture MATCHES "^([89][0-9]|[1-9][0-9][0-9])(-real|-virtual)?$")
      set(virtual compute_${CMAKE_MATCH_1})
      if(NOT "${CMAKE_MATCH_2}" STREQUAL "-virtual")
        list(APPEND command -gencode=arch=${virtual},code=sm_${CMAKE_MATCH_1})
      endif()
      if(NOT "${CMAKE_MATCH_2}" STREQUAL "-real")
        list(APPEND command -gencode=arch=${virtual},code=${virtual})
      endif()
    elseif(architecture STREQUAL "native")
      list(APPEND command -arch=native)
    else()
      message(FATAL_ERROR "CMAKE_CUDA_ARCHITECTURES has '${architecture}', but takes only native, "
                          "or numbers from 80 up with an optional -real or -virtual")
    endif()
  endforeach()
  if(CMAKE_CUDA_HOST_COMPILER)
    list(APPEND command -ccbin=${CMAKE_CUDA_HOST_COMPILER})
  endif()
  if(SEQWAVE_WERROR)
    list(APPEND command -Werror=all-warnings -Xcompiler=-Werror)
  endif()
  separate_arguments(extra_flags NATIVE_COMMAND "${CMAKE_CUDA_FLAGS}")
  set(compile_cuda ${command} ${extra_flags} PARENT_SCOPE)
endfunction()

# add_cuda_object(SOURCE NAME [FLAG...])
function(add_cuda_object source name)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/cuda/${name}.o)
  add_custom_command(
    OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d VERBATIM
    COMMAND ${CMAKE_C_COMPILER_LAUNCHER} ${compile_cuda} -std=c++17 ${ARGN}
            -I${CMAKE_CURRENT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/include
            -MD -MF ${object}.d -c ${source} -o ${object}
    COMMENT "Building CUDA object ${name}.o")
  set(cuda_objects ${cuda_objects} ${object} PARENT_SCOPE)
endfunction()

if(SEQWAVE_CUDA_EMULATION)
  include(${PROJECT_SOURCE_DIR}/tests/cuda/emulator/emulator.cmake)
elseif(SEQWAVE_CUDA STREQUAL "OFF"
       OR (SEQWAVE_CUDA STREQUAL "AUTO" AND (CMAKE_CROSSCOMPILING OR WIN32)))
  return()
elseif(WIN32)
  message(FATAL_ERROR "SEQWAVE_CUDA is ON, but the CUDA back end builds only on Linux")
else()
  find_package(CUDAToolkit 12 QUIET)
  if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT TARGET CUDA::cudart_static)
    if(SEQWAVE_CUDA STREQUAL "ON")
      message(FATAL_ERROR "SEQWAVE_CUDA is ON, but no CUDA toolkit of version 12 or later was "
                          "found. Put nvcc on the PATH, or set CUDAToolkit_ROOT.")
    endif()
    message(STATUS "No CUDA toolkit of version 12 or later: building without CUDA")
    return()
  endif()
  get_target_property(is_global CUDA::cudart_static IMPORTED_GLOBAL)
  get_directory_property(imported_here IMPORTED_TARGETS)
  if(NOT is_global AND "CUDA::cudart_static" IN_LIST imported_here)
    set_target_properties(CUDA::cudart_static PROPERTIES IMPORTED_GLOBAL ON) # for acl/ and tests/
  endif()
  message(STATUS "Building with CUDA ${CUDAToolkit_VERSION}; SEQWAVE_CUDA=OFF leaves it out")
  use_nvcc()
endif()

# What is in FAMILY/kernels/ is compiled once per precision, like the CPU's kernels.
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/cuda)
file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.cu cuda/*/*.cu cuda/*/kernels/*.cu)
set(cuda_objects)
foreach(source IN LISTS cuda_sources)
  cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${CMAKE_CURRENT_LIST_DIR} OUTPUT_VARIABLE name)
  cmake_path(REMOVE_EXTENSION name)
  string(REPLACE / _ name ${name})
  if(source MATCHES "/kernels/[^/]+$")
    add_cuda_object(${source} ${name}_32 -DSQW_REAL_BITS=32)
    add_cuda_object(${source} ${name}_64 -DSQW_REAL_BITS=64)
  else()
    add_cuda_object(${source} ${name})
  endif()
endforeach()

# Both libraries take the objects, so one target must make them first.
add_custom_target(seqwave_cuda DEPENDS ${cuda_objects})
cmake_language(DEFER CALL add_dependencies seqwave seqwave_cuda)
cmake_language(DEFER CALL add_dependencies seqwave_static seqwave_cuda)

target_compile_definitions(seqwave_core PRIVATE SQW_WITH_CUDA)
list(APPEND objects ${cuda_objects})
list(APPEND dependencies CUDA::cudart_static)
set(SEQWAVE_HAS_CUDA ON CACHE INTERNAL "")
