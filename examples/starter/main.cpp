#include <clsafe/clsafe.hpp>
#include <iostream>
#include <vector>

#include "scale.cl.hpp"

int main() {
    try {
        clsafe::queue q;
        clsafe::kernel_from<scale_cl, "scale"> scale{q};

        const clsafe::buffer input{q, std::vector<float>{1.0f, 2.0f, 3.0f}};
        clsafe::buffer<float> output{q, input.size()};
        scale(input.size(), 10.0f, input, output);

        for (float value : output.read()) std::cout << value << '\n';
    } catch (const clsafe::error& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
