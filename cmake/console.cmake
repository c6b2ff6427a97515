# Bundles console/ and links the result into TARGET as an object of its own, so that a change of the page
# compiles no C++. It needs the npm packages that ./dev installs.
function(respool_console target)
  set(source ${PROJECT_SOURCE_DIR}/console)
  set(folder ${PROJECT_BINARY_DIR}/console)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${source}/*)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(
    OUTPUT ${folder}/console.o
    COMMAND node ${source}/build.js ${folder}
    COMMAND ld -r -b binary -z noexecstack -o console.o index.html console.js console.css icon.svg
    DEPENDS ${files} ${PROJECT_SOURCE_DIR}/package-lock.json
    WORKING_DIRECTORY ${folder}
    COMMENT "Bundling the console"
    VERBATIM)
  target_sources(${target} PRIVATE ${folder}/console.o)
endfunction()
