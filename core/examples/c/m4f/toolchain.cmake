# Cortex-M4F on QEMU's mps2-an386, with newlib's files going to the computer that runs it.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_C_FLAGS_INIT "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16")
set(CMAKE_EXE_LINKER_FLAGS_INIT
    "--specs=rdimon.specs -nostartfiles -Wl,--gc-sections -T \"${CMAKE_CURRENT_LIST_DIR}/link.ld\"")
set(BOARD_SOURCES ${CMAKE_CURRENT_LIST_DIR}/startup.c)

set(LOCDEP_RUST_TARGET thumbv7em-none-eabihf CACHE STRING "")
