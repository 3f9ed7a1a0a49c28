function(weft_script template name)
  configure_file(${template} "${PROJECT_BINARY_DIR}/bin/${name}" @ONLY)
  install(PROGRAMS "${PROJECT_BINARY_DIR}/bin/${name}" DESTINATION bin)
endfunction()

cmake_path(GET WEFT_MPICH_LIBRARY STEM mpich_name)
string(REGEX REPLACE "^lib" "" mpich_name "${mpich_name}")

set(compiler "${CMAKE_C_COMPILER}")
weft_script(weftcc.in weftcc)
set(compiler "${CMAKE_CXX_COMPILER}")
weft_script(weftcc.in weft++)
weft_script(weftrun.in weftrun)
