# A toolchain file for zig's C compiler, which carries the headers and libraries of every system.
# ZIG_TARGET is such as x86_64-linux-gnu.2.28, x86_64-windows-gnu or aarch64-macos. ZIG is the
# program, by default the one that `scripts/python-env zig` installs.

set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ZIG ZIG_TARGET zig_tools)
if(NOT ZIG)
  file(GLOB ZIG ${CMAKE_CURRENT_LIST_DIR}/../.venv-zig/lib/*/site-packages/ziglang/zig)
endif()
if(NOT ZIG)
  message(FATAL_ERROR "There is no zig. Run `scripts/python-env zig`, or set ZIG.")
endif()

string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR "${ZIG_TARGET}")
if(ZIG_TARGET MATCHES "-windows")
  set(CMAKE_SYSTEM_NAME Windows)
  set(CMAKE_CROSSCOMPILING_EMULATOR wine)
elseif(ZIG_TARGET MATCHES "-macos")
  set(CMAKE_SYSTEM_NAME Darwin)
  set(CMAKE_INSTALL_NAME_TOOL true) # only installing needs it
endif()

# CMake takes each tool as one program, and zig's are subcommands. Without -O2, zig would add a
# sanitizer, and take a minute to build its runtime.
if(NOT zig_tools)
  set(zig_tools ${CMAKE_BINARY_DIR}/zig)
  foreach(command "cc -target ${ZIG_TARGET} -O2 -g0" ar ranlib)
    string(REGEX MATCH "^[a-z]+" tool "${command}")
    file(CONFIGURE OUTPUT ${zig_tools}/${tool} CONTENT "#!/bin/sh\nexec '${ZIG}' ${command} \"$@\"\n")
    file(CHMOD ${zig_tools}/${tool} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  endforeach()
endif()
set(CMAKE_C_COMPILER ${zig_tools}/cc)
set(CMAKE_AR ${zig_tools}/ar CACHE FILEPATH "")
set(CMAKE_RANLIB ${zig_tools}/ranlib CACHE FILEPATH "")
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
