/* Finds a tone with aclStft, and checks that it has the amplitude that it was given. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <acl/acl.h>
#include <aclnnop/acl_stft.h>

enum {
    SAMPLES = 1600,
    N_FFT = 400,
    HOP = 160,
    BINS = N_FFT / 2 + 1,
    FRAMES = 1 + (SAMPLES - N_FFT) / HOP,
    TONE_BIN = 25, /* 1 kHz, at 16,000 samples a second */
};

static void check(aclError status)
{
    if (status != ACL_SUCCESS) {
        (void)fprintf(stderr, "error %d: %s\n", status, aclGetRecentErrMsg());
        exit(EXIT_FAILURE);
    }
}

static aclTensor *create_tensor(const int64_t *shape, uint64_t rank, void *data)
{
    return aclCreateTensor(shape, rank, ACL_FLOAT, NULL, 0, ACL_FORMAT_ND, shape, rank, data);
}

int main(void)
{
    static float samples[SAMPLES], spectrum[BINS][FRAMES][2];
    for (int i = 0; i < SAMPLES; i++)
        samples[i] = (float)(0.5 * cos(2 * acos(-1) * TONE_BIN * i / N_FFT));

    aclrtStream stream;
    check(aclInit(NULL));
    check(aclrtSetDevice(0));
    check(aclrtCreateStream(&stream));

    void *self_data, *out_data, *workspace;
    check(aclrtMalloc(&self_data, sizeof samples, ACL_MEM_MALLOC_HUGE_FIRST));
    check(aclrtMalloc(&out_data, sizeof spectrum, ACL_MEM_MALLOC_HUGE_FIRST));
    check(
        aclrtMemcpy(self_data, sizeof samples, samples, sizeof samples, ACL_MEMCPY_HOST_TO_DEVICE));
    aclTensor *self = create_tensor((const int64_t[]){SAMPLES}, 1, self_data);
    aclTensor *out = create_tensor((const int64_t[]){BINS, FRAMES, 2}, 3, out_data);

    uint64_t workspace_size;
    aclOpExecutor *executor;
    check(aclStftGetWorkspaceSize(self, NULL, out, N_FFT, HOP, N_FFT, false, true, false,
                                  &workspace_size, &executor));
    check(aclrtMalloc(&workspace, workspace_size, ACL_MEM_MALLOC_HUGE_FIRST));
    check(aclStft(workspace, workspace_size, executor, stream));
    check(aclrtSynchronizeStream(stream));
    check(aclrtMemcpy(spectrum, sizeof spectrum, out_data, sizeof spectrum,
                      ACL_MEMCPY_DEVICE_TO_HOST));

    check(aclDestroyTensor(self));
    check(aclDestroyTensor(out));
    check(aclrtFree(self_data));
    check(aclrtFree(out_data));
    check(aclrtFree(workspace));
    check(aclrtDestroyStream(stream));
    check(aclrtResetDevice(0));
    check(aclFinalize());

    int wrong = 0;
    for (int bin = 0; bin < BINS; bin++) {
        for (int frame = 0; frame < FRAMES; frame++) {
            const float *value = spectrum[bin][frame];
            const double amplitude = 2.0 * hypotf(value[0], value[1]) / N_FFT;
            const bool right = fabs(amplitude - (bin == TONE_BIN ? 0.5 : 0)) < 1e-6;
            wrong += !right;
            if (bin == TONE_BIN)
                printf("frame %d: amplitude %.4f in bin %d\n", frame, amplitude, bin);
        }
    }
    printf("%d of %d values are wrong\n", wrong, BINS * FRAMES);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
