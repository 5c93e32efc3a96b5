/* The matrix that turns a frame's bands into cepstra. */
#ifndef SQW_OPS_DCT_H
#define SQW_OPS_DCT_H

#include "math/feature_recipe.h"
#include "ops/feature_settings.h"

/* Fills recipe->dct, with the lifter and HTK's order folded in. */
sqw_status sqw_make_dct(sqw_recipe *recipe, const sqw_feature_settings *settings,
                        sqw_dtype precision);

#endif
