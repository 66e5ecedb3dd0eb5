// Particles, clusters and other work on independent points, as it is first written.

// The fourth component of a body is its mass.
__kernel void nbody(int n, __global const float4* bodies, __global float4* accelerations) {
    int i = get_global_id(0);
    float4 me = bodies[i];
    float ax = 0.0f, ay = 0.0f, az = 0.0f;
    for (int j = 0; j < n; j++) {
        float4 other = bodies[j];
        float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
        float inverse = rsqrt(dx * dx + dy * dy + dz * dz + 0.01f);
        float strength = other.w * inverse * inverse * inverse;
        ax += dx * strength;
        ay += dy * strength;
        az += dz * strength;
    }
    accelerations[i] = (float4)(ax, ay, az, 0.0f);
}

// The electric potential on a plane. An atom is four numbers: its position and its charge.
__kernel void potential(int w, int count, float spacing, __global const float* atoms, __global float* grid) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0.0f;
    for (int k = 0; k < count; k++) {
        float dx = x * spacing - atoms[4 * k];
        float dy = y * spacing - atoms[4 * k + 1];
        float dz = atoms[4 * k + 2];
        sum += atoms[4 * k + 3] / sqrt(dx * dx + dy * dy + dz * dz);
    }
    grid[y * w + x] = sum;
}

__kernel void nearest_centre(int n, int clusters, int features, __global const float* points,
                             __global const float* centres, __global int* labels) {
    int i = get_global_id(0);
    if (i >= n) return;
    float least = INFINITY;
    int label = 0;
    for (int c = 0; c < clusters; c++) {
        float distance = 0.0f;
        for (int f = 0; f < features; f++) {
            float difference = points[i * features + f] - centres[c * features + f];
            distance += difference * difference;
        }
        if (distance < least) {
            least = distance;
            label = c;
        }
    }
    labels[i] = label;
}

__kernel void distances(int n, int features, __global const float* from, __global const float* to,
                        __global float* out) {
    int j = get_global_id(0), i = get_global_id(1);
    if (i >= n || j >= n) return;
    float sum = 0.0f;
    for (int f = 0; f < features; f++) {
        float difference = from[i * features + f] - to[j * features + f];
        sum += difference * difference;
    }
    out[i * n + j] = sqrt(sum);
}

float normal_below(float x) { return 0.5f * erfc(-x * M_SQRT1_2_F); }

// The price of a European call, by Black and Scholes.
__kernel void call_price(int n, float rate, float volatility, __global const float* spot,
                         __global const float* strike, __global const float* years, __global float* price) {
    int i = get_global_id(0);
    if (i >= n) return;
    float spread = volatility * sqrt(years[i]);
    float d = (log(spot[i] / strike[i]) + (rate + 0.5f * volatility * volatility) * years[i]) / spread;
    price[i] = spot[i] * normal_below(d) - strike[i] * exp(-rate * years[i]) * normal_below(d - spread);
}

__kernel void mandelbrot(int w, int h, int limit, __global int* counts) {
    int x = get_global_id(0), y = get_global_id(1);
    float cr = 3.0f * x / w - 2.0f, ci = 2.0f * y / h - 1.0f;
    float zr = 0.0f, zi = 0.0f;
    int count = 0;
    while (count < limit && zr * zr + zi * zi < 4.0f) {
        float real = zr * zr - zi * zi + cr;
        zi = 2.0f * zr * zi + ci;
        zr = real;
        count++;
    }
    counts[y * w + x] = count;
}
