find_package(nanobind CONFIG REQUIRED)

file(GLOB binding_sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_native STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS ${binding_sources})
target_link_libraries(_native PRIVATE headrace::headrace)
# Our copy of the CUDA runtime must not meet PyTorch's or XGBoost's.
target_link_options(_native PRIVATE "LINKER:--exclude-libs,ALL")
set_target_properties(_native PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/../pyarrow")

nanobind_add_stub(native_stub MODULE _native OUTPUT _native.pyi
                  PYTHON_PATH $<TARGET_FILE_DIR:_native> DEPENDS _native)
install(TARGETS _native LIBRARY DESTINATION headrace COMPONENT python)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_native.pyi DESTINATION headrace COMPONENT python)

# The wheel must work where simdjson is not installed.
get_target_property(simdjson_kind simdjson::simdjson TYPE)
if(simdjson_kind STREQUAL SHARED_LIBRARY)
  install(FILES $<TARGET_FILE:simdjson::simdjson> DESTINATION headrace
          RENAME $<TARGET_SONAME_FILE_NAME:simdjson::simdjson> COMPONENT python)
endif()
