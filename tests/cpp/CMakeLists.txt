find_package(GTest REQUIRED)

function(add_test_program name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PRIVATE headrace::headrace Parquet::parquet_shared GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name})
  # Sanitizers cannot follow the allocator that Arrow brings.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT ARROW_DEFAULT_MEMORY_POOL=system)
endfunction()

file(GLOB test_sources CONFIGURE_DEPENDS *.cpp)
add_test_program(headrace_tests ${test_sources})

# The library's calls of these go to store/faults.cpp, which can make them fail.
file(GLOB store_sources CONFIGURE_DEPENDS store/*.cpp)
add_test_program(store_tests ${store_sources})
target_link_options(store_tests PRIVATE
  LINKER:--wrap=pwrite,--wrap=mmap,--wrap=cudaMalloc
  LINKER:--wrap=_ZN5arrow14AllocateBufferElPNS_10MemoryPoolE)
if(HEADRACE_CUDA)
  target_compile_definitions(store_tests PRIVATE HEADRACE_TEST_CUDA)
endif()
