file(GLOB fuzz_sources CONFIGURE_DEPENDS *.cc)
if(KERNFIT_FUZZ)
  list(FILTER fuzz_sources EXCLUDE REGEX replay)
endif()
add_executable(fuzzer ${fuzz_sources})
target_link_libraries(fuzzer PRIVATE
  kernfit_report $<$<BOOL:${KERNFIT_FUZZ}>:-fsanitize=fuzzer>)
target_compile_definitions(fuzzer PRIVATE TESTS="${PROJECT_SOURCE_DIR}/tests")

add_test(NAME fuzz.replay COMMAND fuzzer)
set_tests_properties(fuzz.replay PROPERTIES TIMEOUT 600)
