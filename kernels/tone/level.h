#pragma once

typedef uchar level;
