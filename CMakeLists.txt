cmake_minimum_required(VERSION 3.25...4.1)
project(warpbuild LANGUAGES NONE)

if(PROJECT_IS_TOP_LEVEL AND SKBUILD)
  install(DIRECTORY cmake DESTINATION warpbuild)
else()
  include(cmake/warpbuild-config.cmake)
endif()
