#ifndef TONE_CURVE_H
#define TONE_CURVE_H

#include "level.h"

typedef struct {
    float gain, offset;
} curve;

level apply(curve shape, float value) { return convert_uchar_sat(shape.gain * value + shape.offset); }

#endif
