cmake_minimum_required(VERSION 3.25...4.1)
project(norms LANGUAGES NONE)

find_package(warpbuild CONFIG REQUIRED)
warpbuild_add_library(norms PYTHON)
