// The devices of this machine.
//
// A `device` is a copy of what the driver reported when it was made, so its members do not call the driver.
#pragma once
#include "detail/hide_macros.hpp"

#include "detail/core.hpp"

namespace clsafe {

/// What a driver tells of one device. `queue{device}` opens it.
///
///     for (const device& each : devices())
///         if (each.type() == device_type::gpu) std::cout << each.name() << '\n';
class device {
public:
    explicit device(cl_device_id native, call_site where = call_site::here())
        : info_{detail::core::describe(native, where)} {}
    explicit device(detail::device_info info) : info_{std::move(info)} {}

    std::string name() const { return info_.name; }
    std::string platform_name() const { return info_.platform_name; }
    std::string version() const { return info_.version; }
    std::string driver_version() const { return info_.driver_version; }
    device_type type() const { return info_.type; }
    device_limits limits() const { return info_.limits; }
    bool has_extension(std::string_view extension) const {
        return detail::one_of(extension, info_.extensions);
    }
    /// Why no queue can be made on it. Empty if one can.
    std::string unusable() const { return info_.unusable; }
    cl_device_id native() const { return info_.id; }

private:
    detail::device_info info_;
};

/// Lists the devices in the order of the indices that CLSAFE_DEVICE takes. The list is empty if no driver is
/// installed.
inline std::vector<device> devices(call_site where = call_site::here()) {
    std::vector<device> all;
    for (detail::device_info& info : detail::core::list_devices(where)) all.emplace_back(std::move(info));
    return all;
}

}  // namespace clsafe

#include "detail/restore_macros.hpp"
