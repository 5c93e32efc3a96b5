/* Activations by name. */
#ifndef SQW_OPS_ACTIVATIONS_H
#define SQW_OPS_ACTIVATIONS_H

#include "math/activation_kinds.h"
#include "seqwave/status.h"

/* Reads the options `act` and `act_param`; either may be NULL. */
sqw_status sqw_read_activation(const char *name, const double *constant,
                               sqw_activation *activation);

#endif
