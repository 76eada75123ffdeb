# Defines warpbuild_add_library(), for find_package(), add_subdirectory() and FetchContent alike.

if(CMAKE_VERSION VERSION_LESS 3.25)
  message(FATAL_ERROR "warpbuild needs CMake 3.25 or later. `pip install cmake` brings one.")
endif()

set(WARPBUILD_PYTHON "" CACHE FILEPATH "The Python that runs warpbuild. Empty: search for one.")
option(WARPBUILD_CREATE_VENV "If no Python can run warpbuild, make a venv in the build tree" ON)

cmake_policy(PUSH)
cmake_policy(VERSION 3.25...4.1)
include("${CMAKE_CURRENT_LIST_DIR}/warpbuild-python.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/warpbuild-library.cmake")
cmake_policy(POP)
