# Gives the library kernfit::kernfit, the program kernfit::program, and kernfit_require().
include("${CMAKE_CURRENT_LIST_DIR}/kernfitTargets.cmake")

# kernfit_require(TARGET [GPUS gpu...] [DRIVER oldest] [CONFIG kernfit.toml] [STRICT])
#
# Fails the build unless the target runs on those GPUs. STRICT asks for machine code, not only PTX.
function(kernfit_require target)
  cmake_parse_arguments(PARSE_ARGV 1 given "STRICT" "DRIVER;CONFIG" "GPUS")
  if(given_UNPARSED_ARGUMENTS OR given_KEYWORDS_MISSING_VALUES OR NOT (given_GPUS OR given_CONFIG))
    message(FATAL_ERROR
      "usage: kernfit_require(TARGET [GPUS gpu...] [DRIVER oldest] [CONFIG file] [STRICT]), "
      "with GPUS or CONFIG")
  endif()
  set(options "")
  foreach(gpu IN LISTS given_GPUS)
    list(APPEND options --gpu "${gpu}")
  endforeach()
  if(given_DRIVER)
    list(APPEND options --driver "${given_DRIVER}")
  endif()
  if(given_CONFIG)
    get_filename_component(config "${given_CONFIG}" ABSOLUTE)
    list(APPEND options --config "${config}")
  endif()
  if(given_STRICT)
    list(APPEND options --strict)
  endif()

  # A target of its own runs at every build. A step after the link would be skipped once the file
  # is up to date, and the second build would pass.
  set(name "${target}_kernfit")
  while(TARGET ${name})
    string(APPEND name "_more")
  endwhile()
  add_custom_target(${name} ALL
    COMMAND kernfit::program check ${options} -- "$<TARGET_FILE:${target}>"
    COMMENT "Checking that ${target} runs on the GPUs that it promises" VERBATIM)
  add_dependencies(${name} ${target})
endfunction()
