/* Steps the C that emx-onnx-cgen made of our ONNX file, and counts instructions as the Rust
 * firmware does. step.h, which the test writes, defines FRAME_FLOATS, step() and carry(). */
#include <stdint.h>
#include <stdio.h>

#include "step.h"

#define SYSTICK ((volatile uint32_t *)0xE000E010)
enum { CONTROL, RELOAD, CURRENT, TICKS = 0xFFFFFF, RUN_ON_CORE_CLOCK = 5, INSTRUCTIONS_A_TICK = 40 };

static float frame[FRAME_FLOATS], forecast[FRAME_FLOATS];

int main(void) {
    FILE *sensor = fopen("seen.f32", "rb"), *forecasts = fopen("forecasts.f32", "wb");
    uint32_t least = UINT32_MAX;
    SYSTICK[RELOAD] = TICKS;
    SYSTICK[CURRENT] = 0;
    SYSTICK[CONTROL] = RUN_ON_CORE_CLOCK;
    while (fread(frame, sizeof frame, 1, sensor)) {
        uint32_t start = SYSTICK[CURRENT];
        step(frame, forecast);
        uint32_t ticks = (start - SYSTICK[CURRENT]) & TICKS;
        least = ticks < least ? ticks : least;
        carry();
        fwrite(forecast, sizeof forecast, 1, forecasts);
    }
    printf("step_instructions: %lu\n", (unsigned long)least * INSTRUCTIONS_A_TICK);
    return fclose(forecasts);
}
