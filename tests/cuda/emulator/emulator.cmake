# In place of the CUDA toolkit, for src/cuda/cuda.cmake: the host's compiler, and this folder's
# headers and runtime under CUDA's own names.

find_package(Threads REQUIRED)
set(emulator ${CMAKE_CURRENT_LIST_DIR})

# Shared, so that all the libraries in a process see the same devices.
add_library(seqwave_emulator SHARED ${emulator}/memory.c ${emulator}/runtime.c ${emulator}/threads.c)
set_target_properties(seqwave_emulator PROPERTIES C_VISIBILITY_PRESET default)
target_include_directories(seqwave_emulator PUBLIC ${emulator})
target_compile_definitions(seqwave_emulator PRIVATE _DEFAULT_SOURCE)
target_compile_options(seqwave_emulator PRIVATE -U_FORTIFY_SOURCE) # it forbids jumps between stacks
target_link_libraries(seqwave_emulator PRIVATE Threads::Threads)
add_library(CUDA::cudart_static ALIAS seqwave_emulator)
set(SEQWAVE_INSTALL OFF PARENT_SCOPE)

# A GPU faults on a misaligned access, so the emulated kernels do too.
separate_arguments(build_flags NATIVE_COMMAND "${CMAKE_C_FLAGS}")
set(compile_cuda ${CMAKE_C_COMPILER} -x c++ -O1 -g1 ${build_flags} ${host_flags} -D__CUDACC__
                 -I${emulator} -include cuda_runtime.h
                 -fno-strict-aliasing -fno-math-errno -fno-sanitize=vptr)
if(CMAKE_C_FLAGS MATCHES "-fsanitize=")
  # Wrong offsets lead to addresses that are computed but never used.
  list(APPEND compile_cuda -fno-sanitize=pointer-overflow)
else()
  list(APPEND compile_cuda -fsanitize=alignment -fsanitize-undefined-trap-on-error)
endif()
if(CMAKE_C_COMPILER_ID MATCHES "Clang")
  list(APPEND compile_cuda -fno-sanitize=function)
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|amd64|AMD64)$")
  list(APPEND compile_cuda -mfma)
endif()
if(SEQWAVE_WERROR)
  list(APPEND compile_cuda -Werror)
endif()
