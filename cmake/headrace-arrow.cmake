# Defines the targets of Arrow, its compute functions and Parquet, for the build and for its users.
if(TARGET ArrowCompute::arrow_compute_shared AND TARGET Parquet::parquet_shared)
  return()
endif()

set(headrace_packages Arrow ArrowCompute Parquet)
set(headrace_libraries arrow arrow_compute parquet)
foreach(package name IN ZIP_LISTS headrace_packages headrace_libraries)
  if(HEADRACE_PYARROW_DIR)
    # The wheel has versioned file names only, and no CMake package.
    add_library(${package}::${name}_shared SHARED IMPORTED)
    set_target_properties(${package}::${name}_shared PROPERTIES
      IMPORTED_LOCATION ${HEADRACE_PYARROW_DIR}/lib${name}.so.2500
      INTERFACE_INCLUDE_DIRECTORIES ${HEADRACE_PYARROW_DIR}/include)
  else()
    find_package(${package} 25 REQUIRED)
  endif()
endforeach()
