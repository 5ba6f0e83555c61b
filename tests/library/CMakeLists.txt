# Built by cli/test_library.py against the installed package. It holds code for sm_80 alone.
cmake_minimum_required(VERSION 3.18)
project(caller LANGUAGES C)

find_package(kernfit 0.1 REQUIRED)
find_package(Threads REQUIRED)
execute_process(COMMAND ${CMAKE_OBJCOPY} -O binary -j .nv_fatbin
  "${PROJECT_SOURCE_DIR}/../fixtures/bin/lz4_cuda12.so" "${PROJECT_BINARY_DIR}/kernels")
add_executable(caller caller.c)
target_compile_definitions(caller PRIVATE FATBIN="${PROJECT_BINARY_DIR}/kernels")
target_link_libraries(caller PRIVATE kernfit::kernfit Threads::Threads)
