# The benchmarks load FFTW, MKL and OpenBLAS at run time, so nothing here links to them.
include(CheckCCompilerFlag)
check_c_compiler_flag(-march=native SEQWAVE_HAS_MARCH_NATIVE)

add_library(frame_loop MODULE frame_loop.c)
target_compile_options(frame_loop PRIVATE -O3 $<$<BOOL:${SEQWAVE_HAS_MARCH_NATIVE}>:-march=native>)

add_library(mkl_intel_path MODULE mkl_intel_path.c)

set_target_properties(frame_loop mkl_intel_path PROPERTIES C_VISIBILITY_PRESET default)
