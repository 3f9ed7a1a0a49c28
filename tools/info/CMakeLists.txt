# weft-info is built from the very sources that place threads and choose VCIs in a job.
set(bridge "${PROJECT_SOURCE_DIR}/mpi-bridge")
set(shared_sources host/errors.cpp host/library.cpp host/mpich.cpp net/backends/choice.cpp)
list(TRANSFORM shared_sources PREPEND "${bridge}/")
add_executable(weft-info main.cpp job_map.cpp protocol_table.cpp ${shared_sources})
set_target_properties(weft-info PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(weft-info weft) # for the generated headers
target_include_directories(weft-info PRIVATE .. "${bridge}"
  "${PROJECT_BINARY_DIR}/mpi-bridge/generated" "${PROJECT_SOURCE_DIR}/wrappers")
target_compile_definitions(weft-info PRIVATE MPICH_SKIP_MPICXX
  "WEFT_VERSION=\"${PROJECT_VERSION}\""
  "WEFT_COMPILER=\"${WEFT_C_DRIVER} ${CMAKE_C_COMPILER_VERSION}\""
  "WEFT_LIBOMP_VERSION=\"${WEFT_LIBOMP_VERSION}\""
  "WEFT_LOCKING_NAME=\"${WEFT_LOCKING}\"")
target_link_options(weft-info PRIVATE LINKER:--no-as-needed)
target_link_libraries(weft-info PRIVATE Weft::mpich Weft::ofi weft_basics ${CMAKE_DL_LIBS})
install(TARGETS weft-info RUNTIME DESTINATION bin)

configure_file(globals.in "${PROJECT_BINARY_DIR}/libexec/weft-globals" @ONLY)
configure_file(globals.py "${PROJECT_BINARY_DIR}/libexec/weft-globals.py" COPYONLY)
install(PROGRAMS "${PROJECT_BINARY_DIR}/libexec/weft-globals" DESTINATION libexec)
install(FILES "${PROJECT_BINARY_DIR}/libexec/weft-globals.py" DESTINATION libexec)
