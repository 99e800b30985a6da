cmake_minimum_required(VERSION 3.20)
project(example C)

# What `locdep export MODEL --to c --out ../generated/c` wrote.
add_subdirectory(../generated/c locdep)

add_executable(example main.c ${BOARD_SOURCES})
target_compile_options(example PRIVATE -Wall -Wextra -Werror -pedantic)
target_link_libraries(example locdep)
