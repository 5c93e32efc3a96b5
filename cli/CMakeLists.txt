# The seqwave command. It links the library statically, so it runs from wherever it is copied.

find_package(Threads REQUIRED)
find_package(Iconv REQUIRED)
find_package(PkgConfig)
if(PKG_CONFIG_FOUND)
  # libsndfile reads Opus from 1.0.29 on; MP3 needs 1.1.0. libsoxr 0.1.3 is the release whose
  # samples the manual describes. libpng has png_image_write_to_memory from 1.6.22 on.
  pkg_check_modules(SEQWAVE_MEDIA IMPORTED_TARGET GLOBAL
                    sndfile>=1.0.29 soxr>=0.1.3 libpng>=1.6.22)
endif()
if(NOT SEQWAVE_MEDIA_FOUND)
  message(FATAL_ERROR "The seqwave command needs pkg-config, libsndfile 1.0.29, libsoxr 0.1.3 and "
                      "libpng 1.6.22, or later versions. "
                      "Install their development packages, or pass -DSEQWAVE_CLI=OFF.")
endif()

add_library(seqwave_cli_options INTERFACE)
target_include_directories(seqwave_cli_options INTERFACE .)
target_compile_definitions(seqwave_cli_options INTERFACE _DEFAULT_SOURCE _FILE_OFFSET_BITS=64)
target_link_libraries(seqwave_cli_options INTERFACE seqwave::static Threads::Threads m)

# Files, audio and pictures, which the demo uses too.
file(GLOB media_sources CONFIGURE_DEPENDS base/*.c formats/*.c audio/*.c picture/*.c)
add_library(seqwave_media STATIC ${media_sources})
target_link_libraries(seqwave_media PUBLIC seqwave_cli_options PkgConfig::SEQWAVE_MEDIA Iconv::Iconv)

# FFmpeg is loaded when a file needs it, so the build takes only its headers. These are 4.4's versions.
if(SEQWAVE_FFMPEG)
  pkg_check_modules(SEQWAVE_AV libavformat>=58.76 libavcodec>=58.134 libswresample>=3.9)
endif()
if(SEQWAVE_FFMPEG AND SEQWAVE_AV_FOUND)
  target_sources(seqwave_media PRIVATE audio/ffmpeg/ffmpeg.c audio/ffmpeg/libav.c audio/ffmpeg/track.c)
  target_include_directories(seqwave_media SYSTEM PRIVATE ${SEQWAVE_AV_INCLUDE_DIRS})
  target_link_libraries(seqwave_media PUBLIC ${CMAKE_DL_LIBS})
  if(APPLE) # whose loader does not search Homebrew's folders
    target_compile_definitions(seqwave_media PRIVATE FFMPEG_FOLDER="${SEQWAVE_AV_libavformat_LIBDIR}")
  endif()

  # dpkg-shlibdeps sees only the libraries that are linked.
  string(REGEX MATCH "^[0-9]+" avformat ${SEQWAVE_AV_libavformat_VERSION})
  string(REGEX MATCH "^[0-9]+" swresample ${SEQWAVE_AV_libswresample_VERSION})
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libavformat${avformat}, libswresample${swresample}" PARENT_SCOPE)
else()
  target_sources(seqwave_media PRIVATE audio/ffmpeg/absent.c)
  if(SEQWAVE_FFMPEG)
    message(WARNING "Without libavformat, libavcodec and libswresample of FFmpeg 4.4 or later, the "
                    "seqwave command will read only what libsndfile can: no m4a, WebM or video. "
                    "Install their development packages, or pass -DSEQWAVE_FFMPEG=OFF.")
  endif()
endif()

file(GLOB command_sources CONFIGURE_DEPENDS corpus/*.c commands/*.c)
add_executable(seqwave_cli main.c ${command_sources})
target_link_libraries(seqwave_cli PRIVATE seqwave_media)
set_target_properties(seqwave_cli PROPERTIES OUTPUT_NAME seqwave)

if(SEQWAVE_INSTALL)
  install(TARGETS seqwave_cli)
  install(FILES seqwave.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
if(SEQWAVE_FUZZ)
  add_subdirectory(fuzz)
endif()
