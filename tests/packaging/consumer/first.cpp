// Sends a few numbers to the device and back. It launches nothing, so that each way to install compiles
// quickly.
#include <clsafe/clsafe.hpp>

int main() {
    const clsafe::queue q;
    const std::vector<int> numbers{1, 2, 3};
    const clsafe::buffer copy{q, numbers};
    return copy.read() == numbers ? 0 : 1;
}
