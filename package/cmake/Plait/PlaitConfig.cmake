# Defines Plait::runtime, and Plait::plait, which adds the compiler to it.
if(NOT TARGET Plait::runtime)
  get_filename_component(_plait_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

  add_library(Plait::runtime SHARED IMPORTED)
  set_target_properties(Plait::runtime PROPERTIES
    IMPORTED_LOCATION "${_plait_prefix}/lib/libplait_runtime.so"
    INTERFACE_INCLUDE_DIRECTORIES "${_plait_prefix}/include")

  add_library(Plait::plait SHARED IMPORTED)
  set_target_properties(Plait::plait PROPERTIES
    IMPORTED_LOCATION "${_plait_prefix}/lib/libplait.so"
    INTERFACE_LINK_LIBRARIES Plait::runtime)

  unset(_plait_prefix)
endif()
