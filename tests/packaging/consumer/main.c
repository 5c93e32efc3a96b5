/* Prints the shape and the first value of Whisper's features for a second of silence. */
#include <stdio.h>

#include <seqwave/seqwave.h>

int main(void)
{
    static const float silence[16000];
    sqw_features_options options = sqw_features_defaults();
    options.preset = "whisper";
    sqw_plan *plan;
    sqw_tensor clip = sqw_vector(silence, SQW_FLOAT32, 16000), features;
    if (sqw_features_create(&options, &plan) || sqw_apply(plan, &clip, &features)) {
        puts(sqw_last_error());
        return 1;
    }
    printf("%d %d %.3f\n", (int)features.shape[0], (int)features.shape[1], *(float *)features.data);
    sqw_tensor_free(&features);
    sqw_plan_destroy(plan);
    return 0;
}
