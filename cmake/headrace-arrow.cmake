# Defines Arrow::arrow_shared and Parquet::parquet_shared, for the build and for its users.
if(TARGET Arrow::arrow_shared AND TARGET Parquet::parquet_shared)
  return()
endif()

if(HEADRACE_PYARROW_DIR)
  # The wheel has versioned file names only, and no CMake package.
  foreach(package Arrow Parquet)
    string(TOLOWER ${package} name)
    add_library(${package}::${name}_shared SHARED IMPORTED)
    set_target_properties(${package}::${name}_shared PROPERTIES
      IMPORTED_LOCATION ${HEADRACE_PYARROW_DIR}/lib${name}.so.2500
      INTERFACE_INCLUDE_DIRECTORIES ${HEADRACE_PYARROW_DIR}/include)
  endforeach()
else()
  find_package(Arrow 25 REQUIRED)
  find_package(Parquet 25 REQUIRED)
endif()
