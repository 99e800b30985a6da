# Written by `locdep export`. After add_subdirectory, link to `locdep`.
cmake_minimum_required(VERSION 3.20)
project(locdep C)

set(LOCDEP_RUST_TARGET "" CACHE STRING "Such as thumbv7em-none-eabihf; empty for this computer")
set(LOCDEP_RUST_FLAGS "" CACHE STRING "Such as -Ctarget-cpu=cortex-m55")
if(CMAKE_CROSSCOMPILING AND NOT LOCDEP_RUST_TARGET)
  message(FATAL_ERROR "Set LOCDEP_RUST_TARGET to the chip's, such as thumbv7em-none-eabihf")
endif()
find_program(LOCDEP_CARGO cargo REQUIRED)

set(built ${CMAKE_CURRENT_BINARY_DIR}/rust)
if(MSVC)
  set(name locdep.lib)
else()
  set(name liblocdep.a)
endif()
cmake_path(SET archive NORMALIZE ${built}/${LOCDEP_RUST_TARGET}/release/${name})

# Cargo knows when there is nothing to do.
add_custom_target(locdep_rust
  COMMAND ${CMAKE_COMMAND} -E env "RUSTFLAGS=${LOCDEP_RUST_FLAGS}"
          ${LOCDEP_CARGO} build --release --target-dir ${built}
          $<$<BOOL:${LOCDEP_RUST_TARGET}>:--target=${LOCDEP_RUST_TARGET}>
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  BYPRODUCTS ${archive}
  COMMAND_EXPAND_LISTS VERBATIM)

add_library(locdep STATIC locdep_model.c)
add_dependencies(locdep locdep_rust)
target_include_directories(locdep PUBLIC include)
target_link_libraries(locdep INTERFACE ${archive})

# What Rust's standard library needs, where there is an operating system.
if(WIN32)
  target_link_libraries(locdep INTERFACE ntdll userenv ws2_32)
elseif(UNIX AND NOT LOCDEP_RUST_TARGET MATCHES "-none")
  find_package(Threads REQUIRED)
  target_link_libraries(locdep INTERFACE Threads::Threads ${CMAKE_DL_LIBS} m)
endif()
