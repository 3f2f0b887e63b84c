# Builds the example against an installed whywait.
cmake_minimum_required(VERSION 3.18)
project(whywait_examples LANGUAGES C)
find_package(whywait 1 REQUIRED)
add_executable(worst_stall worst_stall.c)
target_link_libraries(worst_stall PRIVATE whywait::whywait)
