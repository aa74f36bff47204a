find_package(GTest REQUIRED)

file(GLOB test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(headrace_tests ${test_sources})
target_include_directories(headrace_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(headrace_tests PRIVATE headrace::headrace Parquet::parquet_shared GTest::gtest_main)
add_test(NAME headrace_tests COMMAND headrace_tests)
