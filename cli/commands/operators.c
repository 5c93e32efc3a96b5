/* Every operator of the library is a command. It needs a row here only for a shorter name, an
 * example, or a function of its own. */
#include "commands/batch.h"

static const struct {
    const char *operator_name;
    command overrides;
} extras[] = {
    {"stft",
     {.usage = "INPUT --n-fft N -o OUT.npy [OPTION]...",
      .example =
          "seqwave stft talk.wav --n-fft 400 --hop 160 --window hann -o spec.npy --png spec.png",
      .run = run_stft}},
    {"istft",
     {.example = "seqwave istft spec.npy --n-fft 400 --hop 160 --window hann -o samples.npy"}},
    {"resample",
     {.example = "seqwave resample clip.npy --orig-rate 44100 --new-rate 16000 -o out.npy"}},
    {"mirror_pad",
     {.name = "pad",
      .example = "seqwave pad matrix.npy --paddings 1,1,2,2 --mode symmetric -o padded.npy"}},
    {"sequence_conv",
     {.name = "conv",
      .example = "seqwave conv rows.npy --offsets 0,3,4 --weight weight.npy --act relu -o out.npy",
      .run = run_conv}},
    {"sequence_conv_transpose",
     {.name = "conv-transpose",
      .example = "seqwave conv-transpose rows.npy --weight weight.npy --stride 2 -o up.npy"}},
    {"activation", {.example = "seqwave activation rows.npy --act gelu -o out.npy"}},
    {"sequence_norm",
     {.name = "norm",
      .example = "seqwave norm rows.npy --offsets 0,3,4 --kind instance -o out.npy"}},
    {"sequence_pool",
     {.name = "pool",
      .example = "seqwave pool rows.npy --offsets 0,3,4 --pool-type average -o means.npy"}},
};

static int run_operator(arg_parser *parser)
{
    batch_args batch;
    batch_init(&batch, parser);
    batch_parse(&batch);
    const int status = exit_status(batch_load(&batch) && batch_run(&batch));
    batch_free(&batch);
    return status;
}

command operator_command(const sqw_operator_info *op)
{
    command made = {0};
    for (size_t i = 0; i < COUNT_OF(extras); i++)
        if (strcmp(op->name, extras[i].operator_name) == 0)
            made = extras[i].overrides;
    made.op = op;
    made.summary = op->summary;
    made.name = made.name ? made.name : op->name;
    made.run = made.run ? made.run : run_operator;
    return made;
}
