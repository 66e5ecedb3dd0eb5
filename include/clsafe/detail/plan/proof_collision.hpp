// Finds two work-items that collide in memory which is bound to two parameters.
//
// In `dst[i] = src[i - 1] + src[i]` with one buffer for both, work-item 8 writes what work-item 9 reads. The
// search takes a write by a sample work-item, and solves for the work-item whose other access lands on the
// same bytes. It then evaluates the guards and the indices of both exactly, in the first iteration of their
// loops. So a collision that it reports is certain, and one that depends on memory is not found.
#pragma once

#include "proof_box.hpp"
#include "proof_conditions.hpp"

namespace clsafe::detail {

struct collision {
    access_id write = no_id;
    access_id other = no_id;  ///< A read or a write.
    std::uint32_t written_parameter = no_id;
    std::uint32_t other_parameter = no_id;
    std::array<std::uint64_t, 3> writer{};  ///< A global id.
    std::array<std::uint64_t, 3> toucher{};
    std::int64_t byte = 0;  ///< From the address in `written_parameter`.
};

namespace symbolic {

/// A work-item's global id without the range's offset.
using work_item = std::array<std::int64_t, 3>;

constexpr interval count_in(std::uint64_t count) { return interval::of_bits(count, scalar::u64); }

/// Evaluates one touch for one work-item.
class sample_evaluator final : condition_evaluator {
public:
    sample_evaluator(const index_model& model, const input_ranges& ranges, const launch_values& launch)
        : condition_evaluator{model, ranges}, launch_{launch} {}

    /// Empty if the offset is not known exactly, or if `must_run` and the touch is not certain to run.
    std::optional<std::int64_t> offset_of(const touch& touched, const work_item& item, bool must_run) {
        renew_steps();
        const scope_mark mark = open_scope();
        touched_ = &touched;
        for (std::size_t dimension = 0; dimension < 3; ++dimension) set_ids(dimension, item[dimension]);
        bool runs = true;
        for (guard_id id = touched.guard; must_run && runs && id != root_guard;
             id = model_.guards[id].parent) {
            runs = decide(model_.guards[id].condition) == true && --steps_left_ > 0;
        }
        const std::optional<std::int64_t> offset =
            runs ? number_in(value(touched.offset).form) : std::nullopt;
        close_scope(mark);
        return offset;
    }

private:
    void set_ids(std::size_t dimension, std::int64_t index) {
        const dimension_ids& ids = model_.ids[dimension];
        const auto first = static_cast<std::int64_t>(launch_.part ? launch_.part->first[dimension] : 0);
        const auto local = static_cast<std::int64_t>(launch_.local[dimension]);
        if (ids.item != undefined_term) remember(ids.item, {index - first});
        if (ids.group != undefined_term && local != 0) remember(ids.group, {index / local});
        if (ids.local != undefined_term && local != 0) remember(ids.local, {index % local});
    }

    /// The loops around the touch are in their first iteration. What any other loop leaves behind is not
    /// known.
    void bind_loop(const loop_model& loop) override {
        bool is_around = false;
        for (loop_id id = touched_->loop; id != no_id; id = model_.loops[id].parent)
            is_around |= &model_.loops[id] == &loop;
        remember(loop.counter, {0});
        for (const carried_variable& variable : loop.variables) {
            remember(variable.value,
                     is_around ? value(variable.start) : quantity::undefined(doubt::untracked));
        }
    }

    const launch_values& launch_;
    const touch* touched_ = nullptr;
};

class collision_finder {
public:
    collision_finder(const index_model& model, const launch_values& launch)
        : model_{model},
          launch_{launch},
          ranges_{read_inputs(model, launch)},
          evaluator_{model, ranges_, launch} {
        for (std::size_t dimension = 0; dimension < 3; ++dimension) {
            const interval size =
                count_in(launch.part ? launch.part->size[dimension] : launch.size[dimension]);
            const interval first = count_in(launch.part ? launch.part->first[dimension] : 0);
            items_[dimension] = {first.low, upper_sum(first.low, size.low - 1)};
            is_searchable_ &= size.low > 0 && items_[dimension].high < most_items;
        }
        // Atomics or volatile memory can order work-items in ways that the model does not show.
        const kernel_summary& summary = *model.summary;
        const bool may_spin = summary.has(uses::atomic) && summary.has(uses::loop);
        is_searchable_ &= !may_spin && !summary.has(uses::volatile_global | uses::unknown);
    }

    /// `distance` is from the address in `written` to that in `other`.
    std::optional<collision> find(std::uint32_t written, std::uint32_t other, std::int64_t distance) {
        if (!is_searchable_) return std::nullopt;
        const std::vector<const touch*> writes = touches_of(written, true);
        const std::vector<const touch*> others = touches_of(other, false);
        for (const work_item& writer : samples()) {
            std::vector<std::optional<slope>> slopes;
            slopes.reserve(others.size());
            for (const touch* const second : others) slopes.push_back(slope_at(*second, writer));
            for (const touch* const write : writes) {
                const std::optional<std::int64_t> byte = certain_offset(*write, writer);
                for (std::size_t i = 0; byte && i < others.size(); ++i) {
                    if (!slopes[i]) continue;
                    const work_item toucher = solve(*slopes[i], writer, *byte - distance);
                    if (auto found = confirm(*write, writer, *byte, *others[i], toucher, distance))
                        return found;
                }
            }
        }
        return std::nullopt;
    }

private:
    static constexpr std::int64_t most_items = std::int64_t{1} << 48;

    /// The offset of a touch at one work-item, and how it changes towards the next one in each dimension.
    struct slope {
        std::int64_t offset = 0;
        work_item strides{0, 0, 0};
    };

    std::vector<const touch*> touches_of(std::uint32_t parameter, bool only_writes) const {
        constexpr std::size_t most_touches = 32;
        std::vector<const touch*> found;
        for (const touch& touched : model_.touches) {
            const bool is_wanted = !only_writes || model_.summary->accesses[touched.access].writes;
            if (touched.parameter == parameter && is_wanted && found.size() < most_touches)
                found.push_back(&touched);
        }
        return found;
    }

    /// Work-items inside the range and off its diagonal, of both parities, at both ends, and at the edges of
    /// a group.
    std::vector<work_item> samples() const {
        std::vector<work_item> all(8);
        for (std::size_t dimension = 0; dimension < 3; ++dimension) {
            const auto [first, last] = items_[dimension];
            const std::int64_t inner = first + (last - first) / static_cast<std::int64_t>(2 + dimension);
            const std::int64_t local = std::max<std::int64_t>(count_in(launch_.local[dimension]).low, 1);
            const std::int64_t next_group = (first / local + 1) * local;
            const std::int64_t beside = inner + (dimension == 0 ? 1 : 0);
            const std::int64_t early = first + (dimension == 0 ? 2 : 1);
            const std::array<std::int64_t, 8> indices{inner, beside, first,          first + 1,
                                                      early, last,   next_group - 1, next_group};
            for (std::size_t i = 0; i < all.size(); ++i) all[i][dimension] = std::min(indices[i], last);
        }
        return all;
    }

    std::optional<std::int64_t> offset_near_window(const touch& touched, const work_item& item,
                                                   bool must_run) {
        const std::optional<std::int64_t> offset = evaluator_.offset_of(touched, item, must_run);
        return offset && magnitude(*offset) < most_items ? offset : std::nullopt;
    }

    /// Empty unless the work-item is certain to touch these bytes. A stray access is suppressed, so it
    /// touches none.
    std::optional<std::int64_t> certain_offset(const touch& touched, const work_item& item) {
        const std::optional<std::int64_t> offset = offset_near_window(touched, item, true);
        const interval start =
            interval_of({.kind = input_kind::window_start, .index = touched.parameter}, launch_);
        const interval end =
            interval_of({.kind = input_kind::window_end, .index = touched.parameter}, launch_);
        const bool is_inside =
            offset && *offset >= start.high && *offset + static_cast<std::int64_t>(touched.size) <= end.low;
        return is_inside ? offset : std::nullopt;
    }

    std::optional<slope> slope_at(const touch& touched, const work_item& item) {
        const std::optional<std::int64_t> offset = offset_near_window(touched, item, false);
        if (!offset) return std::nullopt;
        slope found{*offset};
        for (std::size_t dimension = 0; dimension < 3; ++dimension) {
            if (items_[dimension].is_point()) continue;
            const std::int64_t direction = item[dimension] < items_[dimension].high ? 1 : -1;
            work_item beside = item;
            beside[dimension] += direction;
            found.strides[dimension] =
                (offset_near_window(touched, beside, false).value_or(*offset) - *offset) * direction;
        }
        return found;
    }

    /// Guesses a work-item whose offset is `wanted`, taking the largest stride first. It avoids `start` if it
    /// can.
    work_item solve(slope near, const work_item& start, std::int64_t wanted) const {
        work_item item = start;
        const work_item strides = near.strides;
        const auto is_shorter = [](std::int64_t left, std::int64_t right) {
            return magnitude(left) < magnitude(right);
        };
        for (int round = 0; round < 3; ++round) {
            const auto longest = std::max_element(near.strides.begin(), near.strides.end(), is_shorter);
            const std::int64_t stride = std::exchange(*longest, 0);
            if (stride == 0) break;
            const auto dimension = static_cast<std::size_t>(longest - near.strides.begin());
            const std::int64_t nearest =
                divide_down(wanted - near.offset + magnitude(stride) / 2, magnitude(stride));
            item[dimension] = std::clamp(start[dimension] + (stride > 0 ? nearest : -nearest),
                                         items_[dimension].low, items_[dimension].high);
            near.offset += (item[dimension] - start[dimension]) * stride;
        }
        // Along a dimension that the offset does not depend on, any other work-item touches the same bytes.
        for (std::size_t dimension = 0; dimension < 3 && item == start; ++dimension) {
            const auto [first, last] = items_[dimension];
            if (strides[dimension] == 0) item[dimension] = start[dimension] == last ? first : last;
        }
        return item;
    }

    /// Barriers order the work-items of one group.
    bool may_be_ordered(const work_item& first, const work_item& second) const {
        if (!model_.summary->may_wait()) return first == second;
        for (std::size_t dimension = 0; dimension < 3; ++dimension) {
            const std::int64_t local = count_in(launch_.local[dimension]).low;
            if (local != 0 && first[dimension] / local != second[dimension] / local) return false;
        }
        return true;
    }

    std::optional<collision> confirm(const touch& write, const work_item& writer, std::int64_t written,
                                     const touch& other, const work_item& toucher, std::int64_t distance) {
        if (may_be_ordered(writer, toucher)) return std::nullopt;
        const std::optional<std::int64_t> offset = certain_offset(other, toucher);
        if (!offset) return std::nullopt;
        const std::int64_t touched = *offset + distance;
        const std::int64_t end = std::min(written + static_cast<std::int64_t>(write.size),
                                          touched + static_cast<std::int64_t>(other.size));
        collision found{write.access, other.access, write.parameter, other.parameter};
        found.byte = std::max(written, touched);
        if (found.byte >= end) return std::nullopt;
        for (std::size_t dimension = 0; dimension < 3; ++dimension) {
            found.writer[dimension] =
                launch_.offset[dimension] + static_cast<std::uint64_t>(writer[dimension]);
            found.toucher[dimension] =
                launch_.offset[dimension] + static_cast<std::uint64_t>(toucher[dimension]);
        }
        return found;
    }

    const index_model& model_;
    const launch_values& launch_;
    input_ranges ranges_;
    sample_evaluator evaluator_;
    std::array<interval, 3> items_;  ///< The work-items that run.
    bool is_searchable_ = true;
};

}  // namespace symbolic

/// Two different work-items that certainly touch the same bytes, one through each parameter and at least one
/// of them writing. `distance` is the address in `second` minus that in `first`.
inline std::optional<collision> find_collision(const index_model& model, const launch_values& launch,
                                               std::uint32_t first, std::uint32_t second,
                                               std::int64_t distance) {
    if (distance <= -symbolic::infinite / 2 || distance >= symbolic::infinite / 2) return std::nullopt;
    symbolic::collision_finder finder{model, launch};
    const std::optional<collision> found = finder.find(first, second, distance);
    return found ? found : finder.find(second, first, -distance);
}

}  // namespace clsafe::detail
