#include "weights.h"

__kernel void blur(__global float* image) { image[get_global_id(0)] *= WEIGHT; }
