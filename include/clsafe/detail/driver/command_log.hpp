// Remembers which commands a queue has in flight, so that a lost device can be blamed on them.
//
// A warm launch pays for this, so the log is a small fixed array. A command that is enqueued again from the
// same line reuses its entry, and so a loop of any length keeps its few distinct commands.
#pragma once

#include <algorithm>

#include "calls.hpp"

namespace clsafe::detail {

struct command {
    const char* what = "";  ///< "a read", or a kernel's name. It outlives the context's queues.
    call_site where;
    bool is_kernel = false;
    bool checked = false;
    bool smallest = false;  ///< A slice that could not have been made shorter.
};

/// The latest distinct commands that a queue has not been seen to finish.
class command_log {
public:
    void add(const command& description) {
        std::uint8_t& place =
            last_place_[static_cast<unsigned>(description.where.line) % std::size(last_place_)];
        if (!entries_[place].is(description)) place = place_for(description);
        ++serial_;
        entries_[place] = {description, serial_};
    }

    std::uint64_t serial() const { return serial_; }
    bool is_idle() const { return finished_ == serial_; }
    void finished_up_to(std::uint64_t serial) { finished_ = std::max(finished_, serial); }

    void append_in_flight(std::vector<command>& in_flight) const {
        for (std::uint64_t after = finished_;;) {
            const entry* next = nullptr;
            for (const entry& known : entries_)
                if (known.serial > after && (next == nullptr || known.serial < next->serial)) next = &known;
            if (next == nullptr) return;
            in_flight.push_back(next->what);
            after = next->serial;
        }
    }

private:
    struct entry {
        command what;
        std::uint64_t serial = 0;

        bool is(const command& description) const {
            return what.what == description.what && what.where.line == description.where.line &&
                   what.where.file == description.where.file;
        }
    };

    /// The index of the entry that already has this command, or else of the oldest entry.
    CLSAFE_OUT_OF_LINE std::uint8_t place_for(const command& description) const {
        std::uint8_t oldest = 0;
        for (std::uint8_t i = 0; i < capacity; ++i) {
            if (entries_[i].is(description)) return i;
            if (entries_[i].serial < entries_[oldest].serial) oldest = i;
        }
        return oldest;
    }

    static constexpr std::uint8_t capacity = 16;
    std::uint64_t serial_ = 0;
    std::uint64_t finished_ = 0;
    std::uint8_t last_place_[32] = {};  ///< The entry last used from each source line, modulo the size.
    entry entries_[capacity];
};

}  // namespace clsafe::detail
