cmake_minimum_required(VERSION 3.25)
project(headrace VERSION 0.1.0 LANGUAGES CXX)

include(CheckLanguage)
include(GNUInstallDirs)

check_language(CUDA)
set(nvcc_found OFF)
if(CMAKE_CUDA_COMPILER)
  set(nvcc_found ON)
endif()
option(HEADRACE_CUDA "Build the GPU device" ${nvcc_found})
option(HEADRACE_TESTS "Build the C++ tests" OFF)
option(HEADRACE_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${HEADRACE_WERROR})
# Both devices must round alike, so neither may fuse a product with a sum.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-ffp-contract=off>")
# Or else a function could not be inlined into its neighbour.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>")

if(SKBUILD)
  find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c "import pyarrow; print(pyarrow.__path__[0], end='')"
    OUTPUT_VARIABLE HEADRACE_PYARROW_DIR COMMAND_ERROR_IS_FATAL ANY)
endif()
set(HEADRACE_PYARROW_DIR "${HEADRACE_PYARROW_DIR}" CACHE PATH
    "A pyarrow package folder whose Arrow to use, in place of find_package(Arrow)")
include(cmake/headrace-arrow.cmake)
find_package(simdjson REQUIRED)
find_package(Threads REQUIRED)

if(HEADRACE_CUDA)
  # Machine code for the H100; the driver compiles the PTX for other cards on first use.
  if(NOT CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90-real CACHE STRING "GPU architectures" FORCE)
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit 13 REQUIRED)
endif()

add_library(headrace STATIC)
add_library(headrace::headrace ALIAS headrace)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS src/*.cu)

if(HEADRACE_CUDA)
  list(FILTER sources EXCLUDE REGEX "/no_cuda\\.cpp$")
  target_sources(headrace PRIVATE ${kernels})
  set_target_properties(headrace PROPERTIES CUDA_STANDARD 20 CUDA_RUNTIME_LIBRARY None)
  target_compile_options(headrace PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--fmad=false;-lineinfo>")
  target_link_libraries(headrace PRIVATE CUDA::cudart_static)
else()
  list(FILTER sources EXCLUDE REGEX "/cuda[^/]*\\.cpp$")
endif()

target_sources(headrace PRIVATE ${sources})
target_compile_features(headrace PUBLIC cxx_std_20)
target_include_directories(headrace
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
  PRIVATE src)
target_link_libraries(headrace
  PUBLIC Arrow::arrow_shared
  PRIVATE ArrowCompute::arrow_compute_shared Parquet::parquet_shared simdjson::simdjson
          Threads::Threads ${CMAKE_DL_LIBS})

# The wheel takes only the component "python".
include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/headrace)
configure_file(cmake/headrace-config.cmake.in headrace-config.cmake @ONLY)
write_basic_package_version_file(headrace-config-version.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS headrace EXPORT headrace-targets COMPONENT cpp)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT cpp)
install(EXPORT headrace-targets NAMESPACE headrace:: DESTINATION ${package_dir} COMPONENT cpp)
install(FILES cmake/headrace-arrow.cmake ${PROJECT_BINARY_DIR}/headrace-config.cmake
              ${PROJECT_BINARY_DIR}/headrace-config-version.cmake
        DESTINATION ${package_dir} COMPONENT cpp)

if(SKBUILD)
  add_subdirectory(python/bindings)
endif()
if(HEADRACE_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
