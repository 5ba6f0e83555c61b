# A library whose build fails if it lacks code for a GPU that it promises, as it does with
# -DCMAKE_CUDA_ARCHITECTURES=80.
cmake_minimum_required(VERSION 3.18)
set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "")
project(gate LANGUAGES CUDA)

find_package(kernfit REQUIRED)
add_library(lookup SHARED ../lookup.cu)
kernfit_require(lookup GPUS t4 a100 "RTX 4090")
