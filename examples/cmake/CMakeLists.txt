cmake_minimum_required(VERSION 3.25...4.1)
project(stats LANGUAGES C)

# add_subdirectory() or FetchContent, on a checkout of warpbuild, can replace this line.
find_package(warpbuild CONFIG REQUIRED)

warpbuild_add_library(stats PROJECT kernels)

add_executable(app main.c)
target_link_libraries(app PRIVATE stats)

install(TARGETS stats EXPORT stats)
install(EXPORT stats NAMESPACE stats:: FILE stats-config.cmake DESTINATION lib/cmake/stats)
