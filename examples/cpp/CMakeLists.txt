cmake_minimum_required(VERSION 3.25)
project(to_matrix LANGUAGES CXX)

find_package(headrace 0.1 REQUIRED)
add_executable(to_matrix to_matrix.cpp)
target_link_libraries(to_matrix PRIVATE headrace::headrace)
