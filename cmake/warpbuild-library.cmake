# warpbuild_add_library(<target> [PROJECT <folder>] [TARGETS <target>...] [STATIC] [PYTHON])
#
# warpbuild makes one relocatable object, and the parent's own toolchain links or archives it.
# That gives an ordinary library: an imported one could be neither installed nor exported.

function(warpbuild_add_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC;PYTHON" "PROJECT" "TARGETS")
  set(usage "Write warpbuild_add_library(<name> [PROJECT <dir>] [TARGETS ...] [STATIC] [PYTHON]).")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "Unknown arguments: ${arg_UNPARSED_ARGUMENTS}\n${usage}")
  elseif(DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "No value after: ${arg_KEYWORDS_MISSING_VALUES}\n${usage}")
  endif()

  if(CMAKE_C_COMPILER_LOADED)
    set(language C)
  elseif(CMAKE_CXX_COMPILER_LOADED)
    set(language CXX)
  elseif(arg_PYTHON AND NOT arg_STATIC)
    set(language "")
  else()
    message(FATAL_ERROR "${target} needs a linker. Enable C or CXX in project(), "
                        "or pass PYTHON alone to build only the Python package.")
  endif()

  if(arg_PYTHON)
    _warpbuild_refuse_free_threading(${target})
  endif()
  _warpbuild_command(command)
  set(project "${CMAKE_CURRENT_SOURCE_DIR}")
  if(DEFINED arg_PROJECT)
    cmake_path(ABSOLUTE_PATH arg_PROJECT NORMALIZE OUTPUT_VARIABLE project)
  endif()
  if(project MATCHES ";")
    message(FATAL_ERROR "CMake reads the ; in '${project}' as a list. Rename that folder.")
  endif()
  set(options "${project}" "--platform=${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}")
  if(DEFINED arg_TARGETS)
    # Spaces, so that `TARGETS RTX 4090` stays one product.
    string(REGEX REPLACE "[;\r\n]" " " targets "${arg_TARGETS}")
    list(APPEND options "--targets=${targets}")
  endif()
  _warpbuild_variables(variables)
  list(APPEND options ${variables})
  if(arg_PYTHON)
    list(APPEND options --python)
  endif()
  _warpbuild_library_name(name "${command}" "${options}")
  list(APPEND options "--name=${name}")
  if(EXISTS "${project}/targets.yml")
    cmake_path(APPEND project targets.yml)
  elseif(IS_DIRECTORY "${project}")
    cmake_path(APPEND project targets.yaml)
  endif()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${project}")

  set(out "${CMAKE_CURRENT_BINARY_DIR}/${target}-warpbuild")
  set(object "${out}/lib/${name}.o")
  set(header "${out}/include/${name}.h")
  set(products "${object}")
  if(arg_PYTHON)
    list(APPEND products "${out}/python/${name}/_native.abi3.so")
  endif()
  if(language)
    _warpbuild_generate(${target}-kernels "${command}" "${options}" "${out}" "${products}" "${header}")
    _warpbuild_link(${target} ${language} "${arg_STATIC}" "${object}" "${header}")
    add_dependencies(${target} ${target}-kernels)
  else()
    _warpbuild_generate(${target} "${command}" "${options}" "${out}" "${products}" "${header}")
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL FALSE)
  endif()
  if(arg_PYTHON AND SKBUILD)
    install(DIRECTORY "${out}/python/${name}" DESTINATION . PATTERN __pycache__ EXCLUDE)
  endif()
endfunction()

# The options that pass on other tools' lists of targets.
function(_warpbuild_variables result)
  set(options "")
  set(from_environment "")
  foreach(variable IN ITEMS CMAKE_CUDA_ARCHITECTURES TORCH_CUDA_ARCH_LIST CUDAARCHS
                            CMAKE_HIP_ARCHITECTURES GPU_TARGETS PYTORCH_ROCM_ARCH AMDGPU_TARGETS)
    set(value "$ENV{${variable}}")
    if(DEFINED ${variable})
      set(value "${${variable}}")
    elseif(NOT value STREQUAL "")
      list(APPEND from_environment ${variable})
    elseif(variable IN_LIST _WARPBUILD_FROM_ENVIRONMENT
           AND NOT variable MATCHES "^(CUDAARCHS|AMDGPU_TARGETS)$")  # these only get a note
      # A build configures again by itself, and often in another shell.
      message(WARNING "${variable} has left the environment, so warpbuild no longer sees it. "
                      "To keep its targets, configure with -D${variable}=<list>.")
    endif()
    # A command's argument can hold neither a CMake list nor a line break.
    string(REGEX REPLACE "[;\r\n]" "," value "${value}")
    if(NOT value STREQUAL "")
      list(APPEND options "--variable=${variable}=${value}")
    endif()
  endforeach()
  set(_WARPBUILD_FROM_ENVIRONMENT "${from_environment}" CACHE INTERNAL "")
  set(${result} "${options}" PARENT_SCOPE)
endfunction()

function(_warpbuild_library_name result command options)
  execute_process(
    COMMAND ${command} name ${options}
    WORKING_DIRECTORY "${CMAKE_BINARY_DIR}/CMakeFiles"
    RESULT_VARIABLE status OUTPUT_VARIABLE name ERROR_VARIABLE problems
    OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT status EQUAL 0)
    # CMake rewraps lines that are not indented.
    string(REPLACE "\n" "\n " problems " ${problems}")
    message(FATAL_ERROR "${problems}")
  endif()
  set(${result} "${name}" PARENT_SCOPE)
endfunction()

# It runs in every build, since file times miss an old file put back, and another compiler or GPU.
# warpbuild writes only the files that change, so nothing else is rebuilt without need.
function(_warpbuild_generate target command options out byproducts header)
  if(NOT CMAKE_GENERATOR MATCHES "Makefiles")
    # Make does without this, and CMake 4.5 would warn there when the header is installed.
    list(APPEND byproducts "${header}")
  endif()
  add_custom_target(${target}
    COMMAND ${command} build ${options} "--out=${out}"
    BYPRODUCTS ${byproducts}
    WORKING_DIRECTORY "${CMAKE_BINARY_DIR}/CMakeFiles"
    COMMENT "Running warpbuild for ${target}"
    VERBATIM)
  set_property(DIRECTORY APPEND PROPERTY ADDITIONAL_CLEAN_FILES "${out}")
endfunction()

function(_warpbuild_link target language static object header)
  set_source_files_properties("${object}" PROPERTIES EXTERNAL_OBJECT TRUE)
  if(static)
    add_library(${target} STATIC "${object}")
  else()
    add_library(${target} SHARED "${object}")
    # Drivers keep pointing into the library, so dlclose must leave it mapped.
    target_link_options(${target} PRIVATE "LINKER:-z,nodelete" "LINKER:--gc-sections")
  endif()
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE ${language} PUBLIC_HEADER "${header}")
  # Plain names, so that an exported target needs no find_dependency().
  target_link_libraries(${target} PRIVATE -lm -ldl -lpthread)

  cmake_path(GET header PARENT_PATH built)
  set(installed include)
  if(CMAKE_INSTALL_INCLUDEDIR)
    set(installed "${CMAKE_INSTALL_INCLUDEDIR}")
  endif()
  target_include_directories(
    ${target} INTERFACE "$<BUILD_INTERFACE:${built}>" "$<INSTALL_INTERFACE:${installed}>")
endfunction()
