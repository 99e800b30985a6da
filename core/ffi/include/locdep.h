/* The C interface of locdep. Nothing here allocates, blocks or keeps global state.
 *
 * Every function returns LOCDEP_OK or an error. Null and misaligned pointers, wrong lengths and
 * buffers that lie in the arena are refused. A handle serves one thread or interrupt at a time.
 * locdep_model.h has the sizes.
 */
#ifndef LOCDEP_H
#define LOCDEP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Not an enum, whose size depends on the compiler's flags. */
typedef int32_t locdep_error;
enum {
    LOCDEP_OK = 0,
    LOCDEP_ERROR_NULL = 1,            /* a pointer is null */
    LOCDEP_ERROR_MISALIGNED = 2,      /* a pointer is not aligned for its type */
    LOCDEP_ERROR_LENGTH = 3,          /* a buffer has the wrong length */
    LOCDEP_ERROR_OVERLAP = 4,         /* a buffer overlaps the arena or another argument */
    LOCDEP_ERROR_NOT_INITIALISED = 5, /* the handle is all zeros, or its init failed */
    LOCDEP_ERROR_DAMAGED = 6,         /* the model is cut short, fails its CRC, or is no blob */
    LOCDEP_ERROR_VERSION = 7,         /* the blob's format is newer than this library */
    LOCDEP_ERROR_OTHER_MODEL = 8,     /* the blob is for another network than this library */
    LOCDEP_ERROR_NO_LEVELS = 9,       /* the site has no alarm levels: use locdep_init_adaptive */
    LOCDEP_ERROR_MODE = 10,           /* the call needs the other kind of init */
    LOCDEP_ERROR_INVALID = 11         /* a value is out of range, or saved bytes are unusable */
};

enum {
    LOCDEP_CALIBRATING = 0, /* the site is still being learned */
    LOCDEP_WARMING_UP = 1,  /* too few frames since the reset */
    LOCDEP_UNSEEN = 2,      /* no pixel was seen */
    LOCDEP_NORMAL = 3,
    LOCDEP_ALARM = 4
};

/* The verdict on a frame. The other fields are zero unless the status is normal or alarm. */
typedef struct {
    int32_t status;
    float surprise; /* the worst patch's error, in units of its usual error */
    uint16_t x, y;  /* the centre of that patch */
} locdep_reading;

/* A running model. Do not copy it. */
typedef struct {
    uintptr_t opaque[192];
} locdep_t;

/* Starts to forecast, and to raise alarms if the model's site has levels. `model` is locdep_model,
 * or a blob of the same network aligned to 4 bytes. It and `arena` belong to the handle for as long
 * as that is used. */
locdep_error locdep_init(locdep_t *handle, const void *model, size_t model_bytes, float *arena,
                         size_t arena_floats);

/* The same for a new site, which is learned before any alarm is raised. */
locdep_error locdep_init_adaptive(locdep_t *handle, const void *model, size_t model_bytes,
                                  float *arena, size_t arena_floats);

/* Scores a frame, observes it and forecasts the next. */
locdep_error locdep_step(locdep_t *handle, const float *frame, size_t floats);

/* Points to the forecast of the next frame. It lies in the arena, until the next call. */
locdep_error locdep_forecast(locdep_t *handle, const float **forecast);

/* Fills `frames` with forecasts of the next frame and those after it, and leaves the stream as it
 * was. `scratch` lends LOCDEP_STATE_FLOATS. Only after locdep_init. */
locdep_error locdep_look_ahead(locdep_t *handle, float *frames, size_t floats, float *scratch,
                               size_t scratch_floats);

/* Gives the verdict on the last frame. */
locdep_error locdep_surprise(locdep_t *handle, locdep_reading *reading);

/* Divides the alarm's threshold by `sensitivity`, which starts at 1. */
locdep_error locdep_set_sensitivity(locdep_t *handle, float sensitivity);

/* Forgets the frames, as at a gap in the stream, but nothing that was learned. */
locdep_error locdep_reset(locdep_t *handle);

/* The rest need locdep_init_adaptive. */

/* Learns from the frames that wait, and says whether any did. It takes many steps' time: call it
 * whenever there is that much. Calibration does not end without it. */
locdep_error locdep_adapt(locdep_t *handle, bool *worked);

/* Learns the site again, after the sensor or the furniture moved. */
locdep_error locdep_recalibrate(locdep_t *handle);

/* Points to all that was learned. The bytes lie in the arena, until the next call. */
locdep_error locdep_save(locdep_t *handle, const uint8_t **bytes, size_t *length);

/* Goes on from saved bytes, which need no alignment. After an error nothing has changed. */
locdep_error locdep_restore(locdep_t *handle, const uint8_t *bytes, size_t length);

#ifdef __cplusplus
}
#endif
#endif
