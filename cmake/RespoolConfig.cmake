# What find_package(Respool) reads. The layers are static, so a program needs every library that they link.
include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/RespoolTargets.cmake)
