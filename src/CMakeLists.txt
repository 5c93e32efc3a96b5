# seqwave::seqwave (shared) and seqwave::static, from one set of objects.

# What every object of the library is compiled with. The same bits everywhere need every fused
# multiply-add to be written out.
add_library(seqwave_internal INTERFACE)
target_include_directories(seqwave_internal INTERFACE . ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(seqwave_internal INTERFACE _POSIX_C_SOURCE=200809L SQW_BUILDING)
target_compile_options(seqwave_internal INTERFACE
  "$<$<COMPILE_LANGUAGE:C>:-ffp-contract=off;-fno-fast-math;-fno-math-errno>")

# Unoptimised, the inlined kernels are some thirty times slower and take most of a megabyte of stack.
# So the library is optimised even in Debug, or in a project that has no build type.
if(NOT CMAKE_C_FLAGS MATCHES "-O[1-3s]")
  set(unoptimised "$<NOT:$<CONFIG:Release,RelWithDebInfo,MinSizeRel>>")
  target_compile_options(seqwave_internal INTERFACE
    "$<$<AND:$<COMPILE_LANGUAGE:C>,${unoptimised}>:-O3>")
endif()

# A family's engine is cpu/FAMILY/*.c, and its kernels are cpu/FAMILY/kernels/*.c.
file(GLOB core_sources CONFIGURE_DEPENDS api/*.c api/*/*.c base/*.c ops/*.c cpu/*.c cpu/*/*.c)
list(FILTER core_sources EXCLUDE REGEX "base/(openmp|workers)\\.c$")
add_library(seqwave_core OBJECT ${core_sources})
target_link_libraries(seqwave_core PRIVATE seqwave_internal)
set(objects $<TARGET_OBJECTS:seqwave_core>)
set(dependencies)
if(NOT WIN32)
  set(dependencies m pthread)
endif()

if(SEQWAVE_OPENMP AND NOT WIN32)
  find_package(OpenMP QUIET COMPONENTS C)
endif()
if(SEQWAVE_OPENMP AND OpenMP_C_FOUND)
  target_sources(seqwave_core PRIVATE base/openmp.c)
  target_link_libraries(seqwave_core PRIVATE OpenMP::OpenMP_C)
  list(APPEND dependencies OpenMP::OpenMP_C ${CMAKE_DL_LIBS})
else()
  target_sources(seqwave_core PRIVATE base/workers.c)
endif()

# The kernels, once per tier and precision. cpu/dispatch.h has the same list of tiers.
set(tiers generic)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  list(APPEND tiers avx2 avx512)
  set(avx2_flags -mavx2 -mfma)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl
                   -mprefer-vector-width=512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  list(APPEND tiers neon)
endif()

function(add_kernels tier)
  foreach(bits 32 64)
    set(target seqwave_${tier}_${bits})
    add_library(${target} OBJECT ${ARGN})
    target_link_libraries(${target} PRIVATE seqwave_internal)
    target_compile_definitions(${target} PRIVATE SQW_TIER=${tier} SQW_REAL_BITS=${bits})
    target_compile_options(${target} PRIVATE ${${tier}_flags})
    list(APPEND objects $<TARGET_OBJECTS:${target}>)
  endforeach()
  set(objects ${objects} PARENT_SCOPE)
endfunction()

file(GLOB kernel_sources CONFIGURE_DEPENDS cpu/*/kernels/*.c)
foreach(tier ${tiers})
  add_kernels(${tier} ${kernel_sources})
endforeach()

# A single frame would waste a wide vector, so the fused tiers also get spectral kernels of one lane.
if(NOT tiers STREQUAL "generic")
  file(GLOB spectral_sources CONFIGURE_DEPENDS cpu/spectral/kernels/*.c)
  set(single_flags ${avx2_flags})
  add_kernels(single ${spectral_sources})
endif()

# Appends to `objects` and `dependencies` if CUDA is to be built.
include(cuda/cuda.cmake)

add_library(seqwave SHARED ${objects})
add_library(seqwave_static STATIC ${objects})
set_target_properties(seqwave PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
set_target_properties(seqwave_static PROPERTIES OUTPUT_NAME seqwave EXPORT_NAME static)
if(CMAKE_IMPORT_LIBRARY_SUFFIX STREQUAL CMAKE_STATIC_LIBRARY_SUFFIX)
  set_target_properties(seqwave_static PROPERTIES OUTPUT_NAME seqwave_static)
endif()
if(CMAKE_SYSTEM_NAME STREQUAL "Linux") # its threads outlive a dlclose
  target_link_options(seqwave PRIVATE LINKER:-z,nodelete)
endif()
foreach(library seqwave seqwave_static)
  set_target_properties(${library} PROPERTIES LINKER_LANGUAGE C)
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE ${dependencies})
endforeach()
add_library(seqwave::seqwave ALIAS seqwave)
add_library(seqwave::static ALIAS seqwave_static)
