find_program(WEFT_FILECHECK FileCheck
  HINTS "${WEFT_LLVM_PREFIX}/libexec/llvm" "${WEFT_LLVM_PREFIX}/bin"
        "${WEFT_MPICH_LIBRARY_DIR}/../libexec/llvm")
configure_file(site.json.in site.json @ONLY)

# For a test that links the whole bridge, to reach what the library does not export.
set(bridge_inputs $<TARGET_OBJECTS:weft_bridge> -Xlinker --no-as-needed -l${CMAKE_DL_LIBS})
if(TARGET Weft::ucp)
  list(APPEND bridge_inputs $<TARGET_FILE:Weft::ucp> $<TARGET_FILE:Weft::ucs>)
endif()
file(GENERATE OUTPUT bridge.rsp CONTENT "\"$<JOIN:${bridge_inputs},\" \">\"\n")

add_custom_target(check
  COMMAND Python3::Interpreter "${PROJECT_SOURCE_DIR}/tools/run_tests.py" "${PROJECT_BINARY_DIR}"
  USES_TERMINAL)
add_dependencies(check product)
