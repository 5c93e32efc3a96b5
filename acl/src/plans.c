#include "plans.h"

#include <pthread.h>
#include <stdlib.h>

#include "error.h"

enum { IDLE_PLANS = 8 };

typedef struct entry {
    struct entry *next;
    sqw_stft_options options;
    sqw_plan *plan;
    int64_t borrowers;
} entry;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static entry *entries; /* the most recently borrowed first */

static bool same_options(const sqw_stft_options *a, const sqw_stft_options *b)
{
    return a->device.index == b->device.index && a->dtype == b->dtype && a->n_fft == b->n_fft &&
           a->hop_length == b->hop_length && a->win_length == b->win_length &&
           a->normalized == b->normalized && a->onesided == b->onesided &&
           a->return_complex == b->return_complex;
}

static entry *take_out(const sqw_stft_options *options)
{
    entry **link = &entries;
    while (*link && !same_options(&(*link)->options, options))
        link = &(*link)->next;
    entry *found = *link;
    if (found)
        *link = found->next;
    return found;
}

static aclnnStatus make_entry(const sqw_stft_options *options, entry **made)
{
    sqw_plan *plan;
    ACL_TRY(sqw_acl_status(sqw_stft_create(options, &plan)));
    *made = malloc(sizeof **made);
    if (!*made) {
        sqw_plan_destroy(plan);
        return ACL_FAIL(ACL_ERROR_BAD_ALLOC, "there is no memory for a plan");
    }
    **made = (entry){.options = *options, .plan = plan};
    return ACLNN_SUCCESS;
}

aclnnStatus sqw_acl_borrow_plan(const sqw_stft_options *options, const sqw_plan **plan)
{
    pthread_mutex_lock(&lock);
    entry *found = take_out(options);
    const aclnnStatus status = found ? ACLNN_SUCCESS : make_entry(options, &found);
    if (status == ACLNN_SUCCESS) {
        found->borrowers++;
        found->next = entries;
        entries = found;
        *plan = found->plan;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

/* The lock is held. */
static void keep_idle_plans(int most)
{
    for (entry **link = &entries; *link;) {
        entry *candidate = *link;
        if (candidate->borrowers || most-- > 0) {
            link = &candidate->next;
            continue;
        }
        *link = candidate->next;
        sqw_plan_destroy(candidate->plan);
        free(candidate);
    }
}

void sqw_acl_return_plan(const sqw_plan *plan)
{
    pthread_mutex_lock(&lock);
    for (entry *candidate = entries; candidate; candidate = candidate->next)
        candidate->borrowers -= candidate->plan == plan;
    keep_idle_plans(IDLE_PLANS);
    pthread_mutex_unlock(&lock);
}

void sqw_acl_drop_idle_plans(void)
{
    pthread_mutex_lock(&lock);
    keep_idle_plans(0);
    pthread_mutex_unlock(&lock);
}
