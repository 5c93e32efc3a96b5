/* aclStft and its executor. */
#include <stdlib.h>

#include "aclnnop/acl_stft.h"
#include "device.h"
#include "error.h"
#include "plans.h"
#include "tensor.h"

struct aclOpExecutor {
    const sqw_plan *plan;
    sqw_tensor self, window, out;
    bool has_window, repeatable;
    size_t workspace_size;
};

static sqw_args args_of(const aclOpExecutor *executor)
{
    sqw_args args = sqw_args_defaults();
    args.input = &executor->self;
    args.window = executor->has_window ? &executor->window : NULL;
    args.output = &executor->out;
    return args;
}

static aclnnStatus view_tensors(aclOpExecutor *executor, const aclTensor *self,
                                const aclTensor *window, const aclTensor *out)
{
    const sqw_acl_device *device;
    ACL_TRY(sqw_acl_get_device(&device));
    sqw_device current;
    ACL_TRY(device->current(&current));
    ACL_TRY(sqw_acl_view("self", self, current, &executor->self));
    ACL_TRY(sqw_acl_view("out", out, current, &executor->out));
    if (executor->self.rank > 2)
        return ACL_FAIL(ACLNN_ERR_PARAM_INVALID,
                        "self has %d dimensions, but must be [L] or [B, L]", executor->self.rank);
    executor->has_window = window;
    return window ? sqw_acl_view("window", window, current, &executor->window) : ACLNN_SUCCESS;
}

/* AscendCL writes "derive it" as 0, so seqwave's own way of writing it must not get through. */
static aclnnStatus read_length(const char *name, int64_t value, int64_t *option)
{
    if (value < 0)
        return ACL_FAIL(ACLNN_ERR_PARAM_INVALID,
                        "%s is %" PRId64 ", but must be positive, or 0 for the default", name,
                        value);
    *option = value ? value : SQW_AUTO;
    return ACLNN_SUCCESS;
}

/* AscendCL's manual gives another number of frames, which programs are apt to follow. */
static void explain_frames(const aclOpExecutor *executor)
{
    const int axis = executor->self.rank;
    sqw_tensor expected;
    if (sqw_output_shape(executor->plan, &executor->self, &expected) == SQW_OK &&
        executor->out.rank > axis && executor->out.shape[axis] != expected.shape[axis])
        sqw_acl_extend_message(
            ". self is not padded here, so it has T = 1 + (L - nFft)/hopLength frames; "
            "T = L/hopLength + 1 holds for the length before the caller pads nFft/2 at each end");
}

static aclnnStatus measure_workspace(aclOpExecutor *executor)
{
    const sqw_args args = args_of(executor);
    const aclnnStatus status =
        sqw_acl_status(sqw_workspace_size(executor->plan, &args, &executor->workspace_size));
    if (status == ACLNN_ERR_PARAM_INVALID)
        explain_frames(executor);
    return status;
}

static aclnnStatus keep(const aclOpExecutor *draft, aclOpExecutor **executor)
{
    *executor = malloc(sizeof **executor);
    if (!*executor)
        return ACL_FAIL(ACL_ERROR_BAD_ALLOC, "there is no memory for an executor");
    **executor = *draft;
    return ACLNN_SUCCESS;
}

aclnnStatus aclStftGetWorkspaceSize(const aclTensor *self, const aclTensor *window, aclTensor *out,
                                    int64_t nFft, int64_t hopLength, int64_t winLength,
                                    bool normalized, bool onesided, bool returnComplex,
                                    uint64_t *workspaceSize, aclOpExecutor **executor)
{
    ACL_REQUIRE(self, ACLNN_ERR_PARAM_NULLPTR);
    ACL_REQUIRE(out, ACLNN_ERR_PARAM_NULLPTR);
    ACL_REQUIRE(workspaceSize, ACLNN_ERR_PARAM_NULLPTR);
    ACL_REQUIRE(executor, ACLNN_ERR_PARAM_NULLPTR);
    aclOpExecutor draft = {0};
    ACL_TRY(view_tensors(&draft, self, window, out));

    sqw_stft_options options = sqw_stft_defaults();
    options.device = draft.self.device;
    options.dtype = draft.self.dtype;
    options.center = false;
    options.n_fft = nFft;
    ACL_TRY(read_length("hopLength", hopLength, &options.hop_length));
    ACL_TRY(read_length("winLength", winLength, &options.win_length));
    options.normalized = normalized;
    options.onesided = onesided;
    options.return_complex = returnComplex;
    ACL_TRY(sqw_acl_borrow_plan(&options, &draft.plan));

    aclnnStatus status = measure_workspace(&draft);
    if (status == ACLNN_SUCCESS)
        status = keep(&draft, executor);
    if (status == ACLNN_SUCCESS)
        *workspaceSize = draft.workspace_size;
    else
        sqw_acl_return_plan(draft.plan);
    return status;
}

static aclnnStatus run(const aclOpExecutor *executor, void *workspace, uint64_t workspaceSize,
                       aclrtStream stream)
{
    if (workspaceSize < executor->workspace_size)
        return ACL_FAIL(ACLNN_ERR_PARAM_INVALID,
                        "workspaceSize is %" PRIu64 ", but aclStftGetWorkspaceSize asked for %zu",
                        workspaceSize, executor->workspace_size);
    if (executor->workspace_size)
        ACL_REQUIRE(workspace, ACLNN_ERR_PARAM_INVALID);
    sqw_args args = args_of(executor);
    args.workspace = workspace;
    args.workspace_size = executor->workspace_size;
    args.stream = stream;
    return sqw_acl_status(sqw_run(executor->plan, &args));
}

aclnnStatus aclStft(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor,
                    aclrtStream stream)
{
    ACL_REQUIRE(executor, ACLNN_ERR_PARAM_NULLPTR);
    const aclnnStatus status = run(executor, workspace, workspaceSize, stream);
    if (!executor->repeatable)
        aclDestroyAclOpExecutor(executor);
    return status;
}

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor *executor)
{
    ACL_REQUIRE(executor, ACLNN_ERR_PARAM_NULLPTR);
    executor->repeatable = true;
    return ACLNN_SUCCESS;
}

aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor *executor)
{
    ACL_REQUIRE(executor, ACLNN_ERR_PARAM_NULLPTR);
    sqw_acl_return_plan(executor->plan);
    free(executor);
    return ACLNN_SUCCESS;
}
