# Applies WEFT_SANITIZE to the directories that are added after this file. weftcc passes the same
# -fsanitize, so programs bring the sanitizer's runtime.

if(NOT WEFT_SANITIZE)
  return()
endif()
if(NOT WEFT_SANITIZE MATCHES "^(address|undefined|thread)$")
  message(FATAL_ERROR "WEFT_SANITIZE is '${WEFT_SANITIZE}'; use address, undefined or thread.")
endif()
# Instrumented loops cannot be vectorized as they ask to be.
add_compile_options(-fsanitize=${WEFT_SANITIZE} -fno-omit-frame-pointer -O1 -UNDEBUG -Wno-pass-failed)
# This check needs a runtime that C programs do not link.
add_compile_options(-fno-sanitize=vptr)
add_link_options(-fsanitize=${WEFT_SANITIZE})
