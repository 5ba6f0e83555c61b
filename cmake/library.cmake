# libkernfit and the package that find_package(kernfit) finds. The library holds the program.
include(CMakePackageConfigHelpers)

set(held_program "${PROJECT_BINARY_DIR}/generated/kernfit.stripped")
add_custom_command(OUTPUT ${held_program}
  COMMAND ${CMAKE_STRIP} -o ${held_program} $<TARGET_FILE:kernfit> DEPENDS kernfit VERBATIM)

add_library(kernfit_library SHARED src/capi/kernfit.c src/capi/child.c ${held_program})
set_source_files_properties(src/capi/child.c PROPERTIES OBJECT_DEPENDS ${held_program})
set_target_properties(kernfit_library PROPERTIES
  OUTPUT_NAME kernfit EXPORT_NAME kernfit SOVERSION 1 C_VISIBILITY_PRESET hidden
  PUBLIC_HEADER src/capi/kernfit.h
  # ccache does not see the file that the assembler includes.
  C_COMPILER_LAUNCHER "")
target_include_directories(kernfit_library PRIVATE src INTERFACE $<INSTALL_INTERFACE:include>)
target_compile_definitions(kernfit_library PRIVATE
  _GNU_SOURCE KERNFIT_VERSION="${PROJECT_VERSION}" KERNFIT_PROGRAM="${held_program}")
set_target_properties(kernfit PROPERTIES EXPORT_NAME program)

write_basic_package_version_file(kernfitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS kernfit kernfit_library EXPORT kernfit_targets
  RUNTIME DESTINATION bin LIBRARY DESTINATION lib PUBLIC_HEADER DESTINATION include)
install(EXPORT kernfit_targets NAMESPACE kernfit:: FILE kernfitTargets.cmake
  DESTINATION lib/cmake/kernfit)
install(FILES cmake/kernfitConfig.cmake "${PROJECT_BINARY_DIR}/kernfitConfigVersion.cmake"
  DESTINATION lib/cmake/kernfit)
