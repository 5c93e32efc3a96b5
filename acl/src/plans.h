/* The plans behind executors.
 *
 * AscendCL makes an executor for every call and frees it as soon as the work is enqueued. So plans
 * outlive their executors: the next call finds its tables made, and a kernel that is still running
 * keeps them. */
#ifndef SQW_ACL_PLANS_H
#define SQW_ACL_PLANS_H

#include "acl/acl.h"
#include "seqwave/stft.h"

/* Plans are told apart by the options that aclStft can set. */
aclnnStatus sqw_acl_borrow_plan(const sqw_stft_options *options, const sqw_plan **plan);
void sqw_acl_return_plan(const sqw_plan *plan);

void sqw_acl_drop_idle_plans(void);

#endif
