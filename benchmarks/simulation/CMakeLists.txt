# The same cases twice: on the real cores, and on a simulated node with the bridge's own sources.

find_package(Threads REQUIRED)
get_target_property(bridge_directory weft_bridge SOURCE_DIR)
add_library(weft_simulation_settings INTERFACE)
target_include_directories(weft_simulation_settings INTERFACE
  $<TARGET_PROPERTY:weft_bridge,INCLUDE_DIRECTORIES>)
target_compile_definitions(weft_simulation_settings INTERFACE
  $<TARGET_PROPERTY:weft_bridge,COMPILE_DEFINITIONS>)
target_link_libraries(weft_simulation_settings INTERFACE
  Weft::mpich Weft::hwloc Threads::Threads weft_warnings)

add_executable(real-node main.cpp cases.cpp real_node.cpp)
target_link_libraries(real-node PRIVATE weft weft_simulation_settings)

# The layers that messages and collectives within a node run through are compiled once more. The
# others only set things up, and cost no simulated time.
set(layers base datatype shm progress p2p comm coll api)
set(generated_entry_points "${PROJECT_BINARY_DIR}/mpi-bridge/generated/entry_points.cpp")
set_source_files_properties("${generated_entry_points}" PROPERTIES GENERATED ON)
set(sources cases.cpp "${generated_entry_points}")
foreach(layer IN LISTS layers)
  file(GLOB_RECURSE layer_sources CONFIGURE_DEPENDS "${bridge_directory}/${layer}/*.cpp")
  set_source_files_properties(${layer_sources} PROPERTIES UNITY_GROUP ${layer})
  list(APPEND sources ${layer_sources})
endforeach()
add_library(weft_instrumented OBJECT ${sources})
add_dependencies(weft_instrumented weft_bridge)
set_target_properties(weft_instrumented PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(weft_instrumented PRIVATE
  -fsanitize=thread -fno-sanitize-thread-func-entry-exit
  "SHELL:-mllvm -tsan-instrument-read-before-write"
  "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/processor.h")
target_link_libraries(weft_instrumented PRIVATE weft_simulation_settings)

add_library(weft_simulator OBJECT main.cpp caches.cpp cores.cpp hooks.cpp system.cpp
  "${PROJECT_SOURCE_DIR}/openmp/src/kmp_processor.cpp")
target_include_directories(weft_simulator PRIVATE "${PROJECT_SOURCE_DIR}/openmp/src")
target_link_libraries(weft_simulator PRIVATE weft_simulation_settings)

# The linker takes the first copy of an inline function. So the simulator does not simulate itself,
# and the bridge gets instrumented copies where there are any.
list(JOIN layers "|" replaced)
add_executable(simulated-node $<TARGET_OBJECTS:weft_simulator> $<TARGET_OBJECTS:weft_instrumented>
  "$<FILTER:$<TARGET_OBJECTS:weft_bridge>,EXCLUDE,/(unity_(${replaced})_cxx|entry_points)>")
set_target_properties(simulated-node PROPERTIES ENABLE_EXPORTS ON)
target_link_options(simulated-node PRIVATE LINKER:--no-as-needed)
target_link_libraries(simulated-node PRIVATE weft_simulation_settings ${CMAKE_DL_LIBS} rt
  $<TARGET_NAME_IF_EXISTS:Weft::ucp> $<TARGET_NAME_IF_EXISTS:Weft::ucs>)
foreach(call sched_getaffinity clock_gettime sched_yield nanosleep syscall pthread_create
             pthread_mutex_trylock pthread_mutex_lock pthread_mutex_unlock pthread_once
             __cxa_guard_acquire __cxa_guard_release)
  target_link_options(simulated-node PRIVATE LINKER:--wrap=${call})
endforeach()

set_target_properties(real-node simulated-node PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bench")
