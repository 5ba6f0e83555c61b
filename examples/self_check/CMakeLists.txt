# A CUDA program that checks itself at start-up.
cmake_minimum_required(VERSION 3.18)
set(CMAKE_CUDA_ARCHITECTURES 80-real CACHE STRING "")
project(self_check LANGUAGES CUDA)

find_package(kernfit REQUIRED)
add_executable(self_check main.cu)
target_link_libraries(self_check PRIVATE kernfit::kernfit)
