/* How features are streamed. */
#ifndef SQW_OPS_FEATURE_STREAM_H
#define SQW_OPS_FEATURE_STREAM_H

#include "ops/operator.h"

extern const sqw_stream_rules sqw_feature_stream_rules;

#endif
