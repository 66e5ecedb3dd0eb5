// Prints each device's limits, and what they mean for a launch.
#include <clsafe/clsafe.hpp>
#include <iostream>

int main() {
    const std::vector<clsafe::device> devices = clsafe::devices();
    const clsafe::queue chosen;  // Without a device, this says what to install.
    for (std::size_t i = 0; i < devices.size(); ++i) {
        const clsafe::device& d = devices[i];
        const clsafe::device_limits l = d.limits();
        std::cout << "CLSAFE_DEVICE=" << i << ": " << d.name() << ", " << d.platform_name() << ", "
                  << d.version() << (d.native() == chosen.native_device() ? " (chosen)" : "")
                  << "\n  Memory: " << (l.global_memory >> 20) << " MiB, at most " << (l.allocation >> 20)
                  << " MiB in one buffer. Pass larger data as clsafe::chunked."
                  << "\n  Groups: at most " << l.group << " work-items, within (" << l.items[0] << ", "
                  << l.items[1] << ", " << l.items[2] << "), on " << l.compute_units
                  << " compute units. A kernel's own limit may be lower."
                  << "\n  __local: " << (l.local_memory >> 10)
                  << " KiB for a group. With per_item, the group shrinks to fit."
                  << "\n  __constant: " << (l.constant_memory >> 10) << " KiB in " << l.constant_arguments
                  << " arguments. The rest moves to __global const."
                  << "\n  Images: at most " << l.image2d[0] << "x" << l.image2d[1]
                  << ". Double precision: " << (l.has_double ? "yes" : "no") << ".\n  Watchdog: "
                  << (l.watchdog == clsafe::watchdog::present
                          ? "yes, so an unsliced long launch would reset the device."
                      : l.watchdog == clsafe::watchdog::absent ? "none."
                                                               : "the driver does not say.")
                  << " Long launches run in slices of CLSAFE_SLICE_MS.\n";
    }
}
