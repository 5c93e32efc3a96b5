/* Activations by name. */
#ifndef SQW_OPS_ACTIVATIONS_H
#define SQW_OPS_ACTIVATIONS_H

#include "math/activation_kinds.h"
#include "seqwave/status.h"

extern const char *const sqw_activation_names[];

/* Reads the options `act`, which is one of those names, and `act_param`. Either may be NULL. */
sqw_status sqw_read_activation(const char *name, const double *constant,
                               sqw_activation *activation);

#endif
