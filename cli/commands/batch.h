/* A dense or ragged batch from a .npy file, through a plan, into a .npy file. */
#ifndef SEQWAVE_CLI_BATCH_H
#define SEQWAVE_CLI_BATCH_H

#include "commands/commands.h"

/* All zeros at first. */
typedef struct batch_job {
    common_options common;
    const char *offsets_text, *output_offsets_path;
    bool ragged_result;
    const char *input_path;
    array input, offsets;
    array lengths; /* of the result's clips, or of them all; only for istft */
    sqw_plan *plan;
} batch_job;

/* `ragged_result` is whether ragged input gives one. */
void add_batch_options(parser *line, batch_job *job, bool ragged_result);

/* After parsing. Exits on wrong usage. */
bool batch_load(const parser *line, batch_job *job);

/* If `ready`, runs the plan and saves the result. Frees the job, prints any failure, and returns
 * the exit status. */
int batch_finish(batch_job *job, bool ready);

#endif
