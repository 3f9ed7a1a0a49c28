find_program(WEFT_FILECHECK FileCheck
  HINTS "${WEFT_LLVM_PREFIX}/libexec/llvm" "${WEFT_LLVM_PREFIX}/bin")
configure_file(site.json.in site.json @ONLY)

add_custom_target(check
  COMMAND Python3::Interpreter "${PROJECT_SOURCE_DIR}/tools/run_tests.py" "${PROJECT_BINARY_DIR}"
  USES_TERMINAL)
add_dependencies(check product)
