/* One recording through a plan of stft or features into a .npy file, in constant memory. */
#ifndef SEQWAVE_CLI_EXTRACT_H
#define SEQWAVE_CLI_EXTRACT_H

#include "audio/audio.h"
#include "picture/picture.h"
#include "seqwave/plan.h"

/* What is the same for all recordings. */
typedef struct recipe {
    const sqw_plan *plan;
    bool time_major; /* as in the plan */
    audio_options audio;

    /* For pictures. */
    int64_t hop_length;
    int64_t n_fft; /* 0 if the bands are not the transform's bins */
    double decibels;
} recipe;

/* Serves one thread, and keeps its memory from one recording to the next. */
typedef struct extractor {
    const recipe *how;
    bool alone; /* it may use all threads and the progress bar, and gives notices itself */
    buffer samples, rows;
} extractor;

typedef struct extracted {
    audio_format format;
    int64_t samples; /* after resampling */
    int64_t frames;
} extracted;

/* `picture_path` may be NULL. A failure does not name the input. */
bool extract(extractor *worker, const char *input, const char *output_path,
             const char *picture_path, extracted *result);
void extractor_free(extractor *worker);

/* The same for a command's only input. Prints a failure, and returns the exit status. */
int extract_alone(const recipe *how, const char *input, const char *output_path,
                  const char *picture_path);

#endif
