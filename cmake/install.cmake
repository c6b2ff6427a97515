# What `cmake --install` copies: the server, and the layers as a package for find_package(Respool).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(headers ${CMAKE_INSTALL_INCLUDEDIR}/respool)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Respool)

install(TARGETS respool)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/respool)
# For the workers of `serve --project`. The server looks for this very path, whatever the library folder is.
install(DIRECTORY clients/python/respool DESTINATION lib PATTERN __pycache__ EXCLUDE)

get_property(layers GLOBAL PROPERTY RESPOOL_LAYERS)
foreach(layer IN LISTS layers)
  set_target_properties(respool_${layer} PROPERTIES EXPORT_NAME ${layer})
  install(TARGETS respool_${layer} EXPORT RespoolTargets INCLUDES DESTINATION ${headers})
  install(DIRECTORY ${layer} DESTINATION ${headers} FILES_MATCHING PATTERN *.h)
endforeach()

write_basic_package_version_file(RespoolConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT RespoolTargets NAMESPACE respool:: DESTINATION ${package})
install(FILES cmake/RespoolConfig.cmake cmake/dependencies.cmake ${PROJECT_BINARY_DIR}/RespoolConfigVersion.cmake
  DESTINATION ${package})
