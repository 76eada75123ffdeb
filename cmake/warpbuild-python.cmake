# Finds a Python that can run the warpbuild that these files belong to.

# The checkout that holds this file; nothing if it was installed from a wheel.
function(_warpbuild_checkout result)
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH parent)
  if(NOT EXISTS "${parent}/warpbuild/cli/cmake.py")
    set(parent "")
  endif()
  set(${result} "${parent}" PARENT_SCOPE)
endfunction()

# A wheel's dependencies came with it. A checkout's have to be checked, or installed.
function(_warpbuild_requirements result)
  _warpbuild_checkout(checkout)
  set(requirements "")
  if(checkout)
    file(READ "${checkout}/pyproject.toml" text)
    string(REGEX MATCH "\ndependencies = \\[[^]]*" text "${text}")
    string(REGEX MATCHALL "\"[^\"]+\"" requirements "${text}")
    string(REPLACE "\"" "" requirements "${requirements}")
  endif()
  set(${result} "${requirements}" PARENT_SCOPE)
endfunction()

# Sets `command` to what runs warpbuild's steps in this Python, or else `reason` to why it cannot.
function(_warpbuild_try_python python)
  _warpbuild_checkout(checkout)
  _warpbuild_requirements(requirements)
  include("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/warpbuild-config-version.cmake")
  set(command "${python}" -m warpbuild.cli.cmake)
  if(checkout)
    # -B keeps bytecode out of the source tree.
    set(command "${CMAKE_COMMAND}" -E env --modify "PYTHONPATH=path_list_prepend:${checkout}"
                -- "${python}" -B -m warpbuild.cli.cmake)
  endif()
  execute_process(
    COMMAND ${command} probe "${PACKAGE_VERSION}" ${requirements}
    WORKING_DIRECTORY "${CMAKE_BINARY_DIR}/CMakeFiles"
    RESULT_VARIABLE status ERROR_VARIABLE reason OUTPUT_QUIET ERROR_STRIP_TRAILING_WHITESPACE)
  if(NOT status EQUAL 0)
    set(command "")
    string(REGEX REPLACE ".*\n" "" reason "${reason}")
    if(NOT reason)
      set(reason "${status}")
    endif()
  endif()
  return(PROPAGATE command reason)
endfunction()

# Only reads the parent's variables: find_package(Python) would decide them for the parent.
function(_warpbuild_candidates result)
  set(candidates ${Python_EXECUTABLE} ${Python3_EXECUTABLE})
  if(CMAKE_CURRENT_FUNCTION_LIST_DIR MATCHES "^(.*)/lib(64)?/(python[^/]+)/[a-z]+-packages/")
    if(EXISTS "${CMAKE_MATCH_1}/bin/${CMAKE_MATCH_3}")
      list(PREPEND candidates "${CMAKE_MATCH_1}/bin/${CMAKE_MATCH_3}")
    endif()
  endif()
  find_program(_warpbuild_on_path NAMES python3 python NO_CACHE NO_CMAKE_FIND_ROOT_PATH)
  if(_warpbuild_on_path)
    list(APPEND candidates "${_warpbuild_on_path}")
  endif()
  list(REMOVE_DUPLICATES candidates)
  set(${result} "${candidates}" PARENT_SCOPE)
endfunction()

function(_warpbuild_create_venv venv candidates)
  _warpbuild_checkout(checkout)
  _warpbuild_requirements(requirements)
  message(STATUS "warpbuild: installing its compilers into ${venv}")
  set(status 1)
  set(output "There is no Python 3.10 or later.")
  foreach(python IN LISTS candidates)
    execute_process(COMMAND "${python}" -c "import sys; sys.exit(sys.version_info < (3, 10))"
                    RESULT_VARIABLE too_old OUTPUT_QUIET ERROR_QUIET)
    if(too_old EQUAL 0)
      execute_process(COMMAND "${python}" -m venv --clear "${venv}"
                      RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
      break()
    endif()
  endforeach()
  if(status EQUAL 0)
    # -I, since the PYTHONPATH of an isolated wheel build would hide the venv's own pip.
    execute_process(
      COMMAND "${venv}/bin/python" -I -m pip install --quiet
              --constraint "${checkout}/constraints.txt" ${requirements}
      RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
  endif()
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "warpbuild could not make its venv:\n${output}\n"
                        "Set WARPBUILD_PYTHON to a Python that has warpbuild installed.")
  endif()
endfunction()

function(_warpbuild_search)
  _warpbuild_checkout(checkout)
  _warpbuild_candidates(candidates)
  set(venv "${CMAKE_BINARY_DIR}/warpbuild-venv")
  if(WARPBUILD_PYTHON)
    set(order "${WARPBUILD_PYTHON}")
  elseif(EXISTS "${venv}/bin/python")
    set(order ${candidates} "${venv}/bin/python")
  else()
    set(order ${candidates})
  endif()

  set(command "")
  set(reasons "")
  foreach(python IN LISTS order)
    _warpbuild_try_python("${python}")
    if(command)
      message(STATUS "warpbuild: using ${python}")
      return(PROPAGATE command)
    endif()
    string(APPEND reasons "  ${python}: ${reason}\n")
  endforeach()

  if(checkout AND WARPBUILD_CREATE_VENV AND NOT WARPBUILD_PYTHON)
    _warpbuild_create_venv("${venv}" "${candidates}")
    _warpbuild_try_python("${venv}/bin/python")
    string(APPEND reasons "  ${venv}/bin/python: ${reason}\n")
  endif()
  if(NOT command)
    message(FATAL_ERROR "No Python can run warpbuild:\n${reasons}"
                        "Set WARPBUILD_PYTHON to a Python that has warpbuild installed.")
  endif()
  return(PROPAGATE command)
endfunction()

# The package is for the parent's Python, which need not be the one that runs warpbuild.
function(_warpbuild_refuse_free_threading target)
  set(question "import sysconfig; print(sysconfig.get_config_var('Py_GIL_DISABLED'), end='')")
  foreach(python IN LISTS Python_EXECUTABLE Python3_EXECUTABLE)
    execute_process(COMMAND "${python}" -c "${question}" OUTPUT_VARIABLE answer ERROR_QUIET)
    if(answer STREQUAL "1")
      message(FATAL_ERROR "${python} is a free-threaded Python, which cannot load the Python "
                          "package of ${target}.\nThe package uses the stable ABI. "
                          "Use a Python with the GIL: 3.13, not 3.13t.")
    endif()
  endforeach()
endfunction()

# Searches once per configure run. A cached answer would outlive pip's temporary environments.
function(_warpbuild_command result)
  get_property(command GLOBAL PROPERTY _warpbuild_command)
  if(NOT command)
    _warpbuild_search()
    set_property(GLOBAL PROPERTY _warpbuild_command "${command}")
  endif()
  set(${result} "${command}" PARENT_SCOPE)
endfunction()
