/* Compares the length that a file declares with the bytes that it has. libsndfile decodes what is
 * there and reports no error, so a truncated recording would otherwise pass for a short one. */
#ifndef SEQWAVE_CLI_CONTAINER_H
#define SEQWAVE_CLI_CONTAINER_H

#include "audio/source.h"

typedef struct container {
    bool known;            /* its kind is one of those checked here */
    bool unknown_length;   /* MPEG audio with no frame count, whose length libsndfile guesses */
    int64_t start;         /* of the header, past any ID3 tags */
    int64_t endless_start; /* of the samples, if a WAV's size is a placeholder; or else 0 */
    int64_t end;           /* before any metadata that libsndfile would take for samples */
} container;

bool container_check(source *bytes, container *found);

#endif
