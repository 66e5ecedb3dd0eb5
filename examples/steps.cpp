// A long loop that is cut where its author allows it. With steps, clsafe chooses intervals of it that fit a
// slice. steps [COUNT] swings 256 pendulums for that many time steps.
#include <clsafe/clsafe.hpp>
#include <cmath>
#include <cstdio>
#include <string>

// The state lives in a buffer, so that each interval starts where the last one ended.
inline constexpr clsafe::source pendulum_cl = R"(
    __kernel void swing(__global float2* state, float dt, long begin, long end) {
        float2 s = state[get_global_id(0)];
        for (long step = begin; step < end; ++step) {
            s.y -= dt * sin(s.x);
            s.x += dt * s.y;
        }
        state[get_global_id(0)] = s;
    })";

int main(int argc, char** argv) {
    const long long count = argc > 1 ? std::stoll(argv[1]) : 50'000;
    std::vector<clsafe::float2> start(256);
    for (std::size_t i = 0; i < start.size(); ++i) start[i] = {static_cast<float>(i) / 100, 0};

    clsafe::queue q;
    clsafe::kernel_from<pendulum_cl, "swing"> swing{q};
    clsafe::buffer state{q, start};
    swing(state.size(), state, 0.01f, clsafe::steps{0, count});

    const auto energy = [](clsafe::float2 s) { return s.y * s.y / 2 - std::cos(s.x); };
    const float drift = energy(state.read().back()) - energy(start.back());
    std::printf("The last pendulum's energy drifted by %g.\n%s\n", static_cast<double>(drift),
                swing.report().text().c_str());
    return std::abs(drift) < 0.05f ? 0 : 1;
}
