// Keeps two threads from running slices of the same compiled kernel at once, where the driver cannot take
// that.
//
// Up to version 5, PoCL aborts if a kernel is launched wider than before while another launch of the same
// code is in flight, in any context. Slices grow, so those that run at once each get a copy of the variant.
#pragma once

#include "../driver/context.hpp"

namespace clsafe::detail {

/// While it lives, no other kernel of that name runs a slice with the same `copy`.
class copy_claim {
public:
    /// Changes `copy` if it is taken.
    copy_claim(const device_info& device, const char* kernel, unsigned& copy) {
        if (!device.quirks.aborts_on_wider_launch) return;
        const std::lock_guard lock{all().mutex};
        for (unsigned next = 0;; ++next) {
            key_ = join({kernel, " ", copy});
            const bool was_free = all().claimed.insert(key_).second;
            if (was_free) return;
            copy = next;
        }
    }
    copy_claim(const copy_claim&) = delete;
    copy_claim& operator=(const copy_claim&) = delete;
    ~copy_claim() {
        if (key_.empty()) return;
        const std::lock_guard lock{all().mutex};
        all().claimed.erase(key_);
    }

private:
    struct claims {
        std::mutex mutex;
        std::set<std::string> claimed;
    };
    // The set is never destroyed, because a static object's destructor may still launch a kernel.
    static claims& all() {
        static auto* const instance = new claims;
        return *instance;
    }

    std::string key_;
};

}  // namespace clsafe::detail
