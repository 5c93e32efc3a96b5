/* One recording through a plan into a file, in constant memory if the plan can be streamed. */
#ifndef SEQWAVE_CLI_EXTRACT_H
#define SEQWAVE_CLI_EXTRACT_H

#include "base/output.h"
#include "corpus/clip.h"
#include "picture/picture.h"
#include "seqwave/plan.h"

/* The settings that all recordings of a run share. */
typedef struct extract_config {
    const sqw_plan *plan;
    bool time_major; /* as in the plan */
    bool needs_whole_clip;
    audio_options audio;
    int64_t wav_rate; /* 0 to write .npy */

    /* For pictures. */
    int64_t hop_length; /* from one row of the result to the next; 0 for a chain */
    bool has_bands;     /* and not cepstra, deltas or the like */
    int64_t n_fft;      /* 0 if the bands are not the transform's bins */
    double decibels;
} extract_config;

/* Results as Kaldi's matrices, one after another. */
typedef struct spool {
    output file;
    int64_t end;
} spool;

/* Serves one thread, and keeps its memory from one recording to the next. */
typedef struct extractor {
    const extract_config *config;
    bool single_file; /* if so, it uses all threads, and prints progress and notices */
    spool *spool;     /* if not NULL, it takes the results in place of files of their own */
    buffer samples, rows;
    char warning[AUDIO_WARNING_BYTES];
} extractor;

typedef struct extract_result {
    audio_format format;
    int64_t samples; /* after resampling */
    int64_t frames;
    const char *warning; /* or NULL; it lasts until the extractor's next recording */
} extract_result;

/* `picture_path` may be NULL. A failure does not name the input. */
bool extract(extractor *worker, clip *input, span part, const char *output_path,
             const char *picture_path, extract_result *result);
void extractor_free(extractor *worker);

/* Extracts a command's only input. Prints a failure, and returns the exit status. */
int extract_single(const extract_config *config, const char *input, const char *output_path,
                   const char *picture_path);

#endif
