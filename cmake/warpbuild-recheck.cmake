# Run by Ninja after warpbuild, as `cmake -DOUT=<folder> -P`. Voids a build whose inputs moved on.
#
# Ninja dates a custom command by its end, whatever time the stamp bears. So it would miss an edit
# made during the build, and one made just after it, in the same tick of the file clock.

cmake_minimum_required(VERSION 3.25)

# Whatever is written after this pause bears a later time than the build.
execute_process(COMMAND "${CMAKE_COMMAND}" -E sleep 0.02)

file(READ "${OUT}/inputs.txt" inputs)
string(REPLACE "\n" ";" inputs "${inputs}")
foreach(input IN LISTS inputs)
  cmake_path(ABSOLUTE_PATH input BASE_DIRECTORY "${OUT}")
  if("${input}" IS_NEWER_THAN "${OUT}/stamp")
    file(REMOVE "${OUT}/stamp")
    break()
  endif()
endforeach()
file(TOUCH "${OUT}/rechecked")
