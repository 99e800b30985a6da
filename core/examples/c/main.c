/* Streams a 32x24 thermal sensor through an exported model, then starts to learn a new site.
 * Files in the working folder stand in for the sensor and for flash. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "locdep_model.h"

static locdep_t handle;
/* Firmware that does not adapt needs only LOCDEP_ARENA_FLOATS. */
static float arena[LOCDEP_ADAPT_ARENA_FLOATS];
static float frame[LOCDEP_FRAME_FLOATS];
static uint8_t flash_page[LOCDEP_SAVED_BYTES];

static void check(locdep_error error) {
    if (error != LOCDEP_OK) {
        printf("error: %d\n", (int)error);
        exit(EXIT_FAILURE);
    }
}

static FILE *open_file(const char *name, const char *mode) {
    FILE *file = fopen(name, mode);
    if (!file) {
        perror(name);
        exit(EXIT_FAILURE);
    }
    return file;
}

static void forecast_frames(void) {
    FILE *sensor = open_file("frames.f32", "rb"), *forecasts = open_file("forecasts.f32", "wb");
    check(locdep_init(&handle, locdep_model, sizeof locdep_model, arena, LOCDEP_ARENA_FLOATS));
    while (fread(frame, sizeof frame, 1, sensor)) {
        const float *forecast;
        check(locdep_step(&handle, frame, LOCDEP_FRAME_FLOATS));
        check(locdep_forecast(&handle, &forecast));
        fwrite(forecast, sizeof frame, 1, forecasts);
    }
    fclose(forecasts);
    fclose(sensor);
}

static void start_adapting(void) {
    check(locdep_init_adaptive(&handle, locdep_model, sizeof locdep_model, arena,
                               LOCDEP_ADAPT_ARENA_FLOATS));
}

static void learn_site(int wanted_updates) {
    FILE *sensor = open_file("new-site.f32", "rb");
    int updates = 0, alarms = 0;
    start_adapting();
    while (updates < wanted_updates && fread(frame, sizeof frame, 1, sensor)) {
        locdep_reading reading;
        bool worked;
        check(locdep_step(&handle, frame, LOCDEP_FRAME_FLOATS));
        check(locdep_surprise(&handle, &reading));
        check(locdep_adapt(&handle, &worked));
        alarms += reading.status == LOCDEP_ALARM;
        updates += worked;
    }
    printf("updates: %d\nalarms: %d\n", updates, alarms);
    fclose(sensor);
}

static void survive_power_cycle(void) {
    const uint8_t *saved;
    size_t length;
    check(locdep_save(&handle, &saved, &length));
    memcpy(flash_page, saved, length);
    start_adapting();
    check(locdep_restore(&handle, flash_page, sizeof flash_page));
}

int main(void) {
    forecast_frames();
    learn_site(3);
    survive_power_cycle();
    return EXIT_SUCCESS;
}
