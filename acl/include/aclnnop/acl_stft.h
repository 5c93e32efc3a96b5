/* AscendCL's short-time Fourier transform: torch.stft with center=False, in two calls. */
#ifndef SEQWAVE_ACL_ACL_STFT_H
#define SEQWAVE_ACL_ACL_STFT_H

#include "acl/acl.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Checks the arguments and describes the run. It reads no data, and the executor needs only the
 * tensors' memory afterwards, not their handles.
 *
 *     self      [L] or [B, L], of ACL_FLOAT, ACL_DOUBLE, ACL_COMPLEX64 or ACL_COMPLEX128
 *     window    [winLength], of ACL_FLOAT or ACL_DOUBLE, centred in the frame; NULL for ones
 *     out       [B?, bins, T, 2], or complex [B?, bins, T] with returnComplex, in self's precision
 *
 * T = 1 + (L - nFft) / hopLength. bins = nFft/2 + 1 if onesided, which needs real samples, or else
 * nFft. hopLength 0 means nFft/4, and winLength 0 means nFft. `normalized` divides by sqrt(nFft).
 */
aclnnStatus aclStftGetWorkspaceSize(const aclTensor *self, const aclTensor *window, aclTensor *out,
                                    int64_t nFft, int64_t hopLength, int64_t winLength,
                                    bool normalized, bool onesided, bool returnComplex,
                                    uint64_t *workspaceSize, aclOpExecutor **executor);

/* Runs the executor. Unless it is repeatable it is then freed, even if the call fails. */
aclnnStatus aclStft(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor,
                    aclrtStream stream);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
